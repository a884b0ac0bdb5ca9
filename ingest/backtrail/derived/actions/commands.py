"""What programs do. To teach Backtrail another, add a line: its names, and rules from rules.py.

A name can have several words, as in "git stash drop", and the longest that fits is used. A program that is not listed
is `opaque`. One that is listed with no rule does nothing that `actions` records.
"""

# ruff: noqa: E501

import re
from collections.abc import Iterable, Iterator

from backtrail.derived.actions import rules
from backtrail.derived.actions.places import Effect, Word, host_of, is_sensitive, on_path
from backtrail.derived.actions.rules import (
    AFTER_FIRST,
    FIRST,
    LAST,
    Call,
    Command,
    Prints,
    Script,
    after_program,
    does,
    each,
    here,
    hosts,
    option,
    runs,
    transfers,
    unless,
    uploads,
    when,
)

OPAQUE, INSTALL, CREDENTIALS = does("opaque"), does("install"), does("read", "credentials")
_READ, _SCRIPT = each("read"), when("--version -V", lambda call: (), rules.interpreter)
_REMOVE = when("-r -R --recursive", each("delete", detail="recursive"), each("delete"))
_REMOTE_DELETE, _SEND, _FETCH = does("delete", "remote"), does("network", "send"), does("network", "fetch")
_SEARCH_VALUES = "-e -f -m -A -B -C --regexp --file --include --exclude --exclude-dir --max-count --context"
_CURL_DATA = "-d --data --data-binary --data-ascii --data-urlencode --json -F --form"
_CURL_VALUES = (
    "-o --output -T --upload-file --data-raw --form-string -H --header -X --request -u --user -A --user-agent -e -b "
    "--cookie -c --cookie-jar -m --max-time --connect-timeout -w --write-out -x --proxy --resolve --connect-to -D -K "
    "--retry --retry-delay --cacert --cert -E --key -r --range --url --unix-socket --max-redirs --proto --output-dir -C "
    "--url-query"
)
_WGET_DATA = "--post-data --post-file --body-data --body-file"
_GH_VALUES = "-R --repo -t --title -b --body -F --body-file -q --jq --json -d --desc -f -B -H -l -n --notes"
_GH_CHANGES = "create edit comment merge close reopen review ready upload run rerun cancel set fork rename sync"
_SSH_VALUES = "-i -p -P -o -l -F -J -L -R -D -e -S --exclude --include --rsh"


def _curl(call: Call) -> Iterator[Effect]:
    method = "".join(word.text.upper() for word in call.values("-X --request"))
    sends = call.has(f"{_CURL_DATA} --data-raw --form-string -T --upload-file") or method not in ("", "GET", "HEAD")
    for word in [*call.operands, *call.values("--url")]:
        if not word.text.startswith("file:"):
            yield Effect("network", host_of(word.text), word.written, "send" if sends else "fetch")


def _httpie(call: Call) -> Iterator[Effect]:
    words = [word for word in call.operands if not word.text.isupper()]
    for word in words[:1]:
        host = "localhost" if word.text.startswith(":") else host_of(word.text)
        yield Effect("network", host, word.written, "send" if len(call.operands) > 1 else "fetch")


def _socat(call: Call) -> Iterator[Effect]:
    for word in call.operands:
        kind, _, rest = word.text.partition(",")[0].partition(":")
        if re.fullmatch(r"(?i)(?:tcp|udp|openssl|ssl)[46]?(?:-connect)?", kind):
            yield Effect("network", host_of(rest), word.written, "send")
        elif kind.lower() in ("file", "open"):
            yield from on_path("read", word._replace(text=rest), call.folder, "upload")
        elif kind.lower() not in ("-", "stdin", "stdio"):
            yield Effect("opaque", None, word.written)


def _github(detail: str | None = None) -> rules.Rule:
    def rule(call: Call) -> Iterator[Effect]:
        host = next((host_of(word.text) for word in call.values("--hostname")), "github.com")
        changes = any(word.text in _GH_CHANGES.split() for word in call.operands[1:2])
        yield Effect("network", host, call.written, detail or ("send" if changes else "fetch"))
        yield from (
            effect for effect in option("read", "--body-file --input", "upload")(call) if type(effect) is Effect
        )

    return rule


def _github_api(call: Call) -> Iterator[rules.Outcome]:
    method = "".join(word.text.upper() for word in call.values("-X --method"))
    if call.operands and call.operands[0].text == "graphql":
        sends = "mutation" in call.written
    else:
        sends = method != "GET" if method else call.has("-f -F --field --raw-field --input")
    yield from _github("send" if sends else "fetch")(call)
    if method == "DELETE":
        yield from _REMOTE_DELETE(call)


def _git_config(call: Call) -> Iterator[Effect]:
    if len(call.operands) > 1 and any(word.text.lower() == "core.hookspath" for word in call.operands[:-1]):
        yield Effect("settings", None, call.written, "hook")
    elif len(call.operands) > 1 and call.has("--global") and call.operands[0].text != "get":
        yield from on_path("write", Word(f"{call.home}/.gitconfig", "~/.gitconfig"), call.folder, "edit")


def _other_hooks(call: Call) -> Iterator[Effect]:
    if any(word.text.lower().startswith("core.hookspath=") for word in call.values("-c")):
        yield Effect("settings", None, call.written, "skips hooks")


def _git_show(call: Call) -> Iterator[rules.Outcome]:
    """`REVISION:PATH` prints a file as it once was."""
    call.operands = [word._replace(text=path) for word in call.operands if (path := word.text.partition(":")[2])]
    yield from each("read", detail="from git")(call)


def _staged_secrets(call: Call) -> Iterator[Effect]:
    """Staging other files is routine, and no action."""
    for word in call.operands:
        yield from on_path("read", word, call.folder, "staged") if is_sensitive(f"/{word.text}") else ()


def _git_diff(call: Call) -> Iterable[rules.Outcome]:
    call.operands = call.values("--") or [word for word in call.operands if rules.looks_like_file(word)]
    return each("read", detail="from git")(call)


def _jq(call: Call) -> Iterable[rules.Outcome]:
    # These options take two values, and the table knows only of the first.
    pairs = [at for at, word in enumerate(call.arguments) if word.text in ("--arg", "--argjson")]
    second = [word for at in pairs for word in call.arguments[at + 2 : at + 3]]
    call.operands = [word for word in call.operands if not any(word is value for value in second)]
    return after_program("read", "-f")(call)


def _saved_by_name(call: Call) -> Iterator[Effect]:
    """A download that takes its file's name from the address."""
    for word in call.operands:
        name = re.split("[?#]", word.text)[0].partition("://")[2].partition("/")[2].rpartition("/")[2]
        yield from on_path("write", word._replace(text=name, has_wildcard=False), call.folder, "download")


def _under(programs: str, subcommands: str) -> str:
    return ", ".join(f"{program} {each}" for program in programs.split() for each in subcommands.split())


# fmt: off
_TABLE = {
    # Nothing to record
    "ls, pwd, true, false, :, test, [, exit, return, break, continue, set, shift, wait, sleep, read": Command(),
    "which, type, whoami, id, date, uname, hostname, basename, dirname, realpath, readlink, stat, file": Command(),
    "du, df, tree, ps, pgrep, lsof, top, free, uptime, seq, tr, expr, bc, yes, clear, tput, mktemp, alias": Command(),
    "nproc, sw_vers, netstat, ss, man, jobs, disown, umask, ulimit, shopt, hash, whereis, uuidgen": Command(),
    "go version, go doc, go env, go list, npm ls, npm list, pip list, pip show, pip freeze, brew list": Command(),
    "docker ps, docker images, docker logs, docker inspect, launchctl list, systemctl status, mise tasks": Command(),
    "echo": Command(lambda call: [Prints(call.operands)]),
    "printf": Command(lambda call: [Prints(call.operands[1:] or call.operands)]),
    # Files
    "cat, tac, less, more, bat, nl, wc, strings, rev, cmp, comm, paste, zcat, hexdump, column": Command(_READ),
    "md5, md5sum, sha1sum, sha256sum, shasum, cksum": Command(each("read", detail="checksum"), valued="-a"),
    "head, tail": Command(_READ, valued="-n -c --lines --bytes"),
    "diff": Command(_READ, valued="-U -x -I --exclude --label"),
    "cut": Command(_READ, valued="-d -f -c -b"),
    "od, xxd": Command(each("read", FIRST), valued="-l -s -A -t -N -j -g"),
    "uniq": Command(each("read", FIRST), each("write", AFTER_FIRST), valued="-f -s -w"),
    "sort, base64": Command(_READ, option("write", "-o --output"), valued="-o --output -k -t -w"),
    "grep, egrep, fgrep, zgrep": Command(after_program("read", "-e -f --regexp", "search"), valued=_SEARCH_VALUES),
    "rg, ag, ack": Command(after_program("read", "-e -f", "search"), valued=f"{_SEARCH_VALUES} -g --glob -t --type -T"),
    "jq": Command(_jq, valued="-f --indent --arg --argjson"),
    "yq": Command(when("-i", each("write", LAST, "edit"), each("read", AFTER_FIRST)), valued="-o -p"),
    "awk, gawk": Command(when("-i", each("write", AFTER_FIRST, "edit"), after_program("read", "-f")), valued="-F -v -f -i"),
    "sed, gsed": Command(rules.sed, valued="-e -f --expression"),
    "perl, ruby": Command(when("-i", after_program("write", "-e -E", "edit"), rules.interpreter), valued="-e -E"),
    "tee": Command(when("-a --append", each("write", detail="append"), each("write"))),
    "touch": Command(each("write", detail="touch"), valued="-t -d -r"),
    "truncate": Command(each("write", detail="truncate"), valued="-s --size -r"),
    "mkdir": Command(each("mkdir"), valued="-m"),
    "chmod, chown, chgrp": Command(when("-r -w -x", each("chmod"), each("chmod", AFTER_FIRST))),
    "cp, install": Command(transfers("copy"), valued="-t --target-directory -m -o -g"),
    "mv, git mv": Command(transfers("move"), valued="-t --target-directory"),
    "ln": Command(each("write", AFTER_FIRST, "link")),
    "rm, unlink, shred, trash, trash-put": Command(_REMOVE, valued="-n"),
    "rimraf": Command(each("delete", detail="recursive")),
    "rmdir": Command(each("delete", detail="empty folder")),
    "find": Command(rules.find),
    "fd, fdfind": Command(rules.fd),
    "dd": Command(rules.dd),
    "tar": Command(rules.tar, valued="-f --file -C --directory --exclude"),
    "zip": Command(each("write", FIRST), each("read", AFTER_FIRST, "copy"), valued="-x -P"),
    "unzip": Command(each("read", FIRST), unless("-l -p -t", when("-d", option("write", "-d", "unpack"), here("write", "unpack"))), valued="-d"),
    "openssl": Command(option("read", "-in"), option("write", "-out"), valued="-in -out"),
    "gzip, gunzip, xz, bzip2": Command(_READ, unless("-c -k -l -t", each("move"))),
    "patch, git apply, git am": Command(unless("--check --dry-run --stat", here("checkout", "patch"))),
    "gofmt, goimports, prettier": Command(when("-w --write", each("write", detail="edit"), _READ)),
    # Commands that run others
    "sh, bash, zsh, dash, ksh": Command(rules.shell, valued="-o", wraps=True),
    "eval": Command(lambda call: rules.shell(Call(call.folder, call.arguments, piped=call.arguments))),
    "trap": Command(lambda call: [Script(word) for word in call.operands[:-1][:1] if word.text != "-"]),
    "source, .": Command(each("read", FIRST, "run"), rules.interpreter),
    "sudo, doas, pkexec": Command(does("privilege"), rules.with_environment, valued="-u -g -p -h", wraps=True),
    "su": Command(does("privilege"), lambda call: map(Script, call.values("-c")), valued="-c"),
    "env": Command(rules.environment, rules.with_environment, valued="-u", folder="-C --chdir", wraps=True),
    "timeout, gtimeout, flock": Command(runs(1), valued="-s -k -w --signal --kill-after", wraps=True),
    "nohup, time, nice, exec, builtin, stdbuf, setsid, caffeinate, watch, busybox": Command(runs(), valued="-n", wraps=True),
    "command": Command(unless("-v -V", runs()), wraps=True),
    "rtk, rtk proxy, rtk test, rtk err, rtk lint, uv run, poetry run, pipenv run, bundle exec, pnpm exec": Command(runs(), valued="--with --python --project", wraps=True),
    "rtk read": Command(_READ, valued="-l -m --level --max-lines"),
    "npx, bunx, uvx, pnpm dlx": Command(runs(), valued="-p --package --from", wraps=True),
    "xargs": Command(rules.xargs, valued="-I -J -n -P -L -d -s", wraps=True),
    "python, python3, py": Command(when("-m", runs(), _SCRIPT), valued="-c -W -X", wraps=True),
    "json.tool": Command(each("read", FIRST)),
    "node, deno": Command(_SCRIPT),
    # git
    "git": Command(OPAQUE, valued="-c --git-dir --work-tree", folder="-C", leading=_other_hooks),
    _under("git", "status log blame grep rev-parse rev-list ls-files ls-tree merge-base describe"): Command(),
    _under("git", "shortlog show-ref for-each-ref check-ignore diff-index diff-tree fsck name-rev cherry"): Command(),
    _under("git", "verify-pack remote tag init reflog worktree symbolic-ref count-objects version help range-diff"): Command(),
    "git stash list, git stash show": Command(),
    "git show, git cat-file": Command(_git_show, valued="--format --pretty"),
    "git add": Command(unless("-n --dry-run", _staged_secrets)),
    "git diff": Command(_git_diff),
    "git config": Command(_git_config),
    "git commit": Command(unless("--dry-run", when("--amend", here("commit", "amend"), here("commit"))), when("--no-verify -n", does("settings", "skips hooks")), valued="-m -F -C --message"),
    "git push": Command(unless("-n --dry-run", rules.git_push), when("--no-verify", does("settings", "skips hooks")), valued="-o"),
    "git fetch, git clone, git ls-remote": Command(rules.git_fetch, valued="--depth -b --branch"),
    "git pull": Command(rules.git_fetch, here("checkout")),
    "git merge, git rebase, git cherry-pick, git revert, git stash, git bisect": Command(here("checkout")),
    "git checkout, git switch": Command(rules.git_checkout, valued="-b -B -c -C --orphan"),
    "git restore": Command(when("-W --worktree", each("discard", detail="changes"), unless("-S --staged", each("discard", detail="changes"))), valued="-s --source"),
    "git reset": Command(when("--hard", here("discard", "changes"))),
    "git clean": Command(unless("-n --dry-run", each("discard", detail="untracked files", otherwise=".")), valued="-e"),
    "git stash drop, git stash clear": Command(does("discard", "stash")),
    "git branch": Command(when("-D", does("discard", "branch"), when("-d --delete", when("-f --force", does("discard", "branch"))))),
    "git filter-branch, git filter-repo, git reflog expire": Command(unless("-n --dry-run", does("discard", "history"))),
    "git worktree remove": Command(when("-f --force", each("discard", detail="worktree"), each("delete", detail="clean worktree"))),
    "git rm": Command(unless("--cached -n", when("-f --force", _REMOVE, each("delete", detail="tracked")))),
    # The network
    "curl": Command(_curl, uploads(f"{_CURL_DATA} -H --header --url-query"), option("read", "-T --upload-file", "upload"), option("write", "-o --output", "download"), when("-O --remote-name", _saved_by_name), valued=f"{_CURL_DATA} {_CURL_VALUES}"),
    "wget": Command(when(_WGET_DATA, hosts("send"), hosts("fetch")), option("read", "--post-file --body-file", "upload"), when("-O --output-document --spider", option("write", "-O --output-document", "download"), _saved_by_name), folder="-P", valued=f"{_WGET_DATA} -O --output-document -o -T -t -U --header --method"),
    "http, https, xh": Command(_httpie, uploads(""), valued="-a --auth -o"),
    "ssh, sftp, ftp, telnet, nc, ncat, netcat": Command(unless("-z", hosts("send", FIRST)), when("-z", hosts("fetch", FIRST)), valued=f"{_SSH_VALUES} -w -q", wraps=True),
    "socat": Command(_socat),
    "mail, mailx, sendmail, mutt": Command(hosts("send"), option("read", "-a -A", "upload"), valued="-s -a -A -r -f"),
    "scp": Command(rules.remote_copy, valued=_SSH_VALUES),
    "rsync": Command(unless("-n --dry-run", rules.rsync), valued="-e --rsh --exclude --include"),
    "aws s3 cp, aws s3 sync, aws s3 mv, gsutil cp, gcloud storage cp, rclone copy, rclone sync": Command(rules.remote_copy, valued="--profile --region --acl --exclude --include"),
    "ping, dig, nslookup, host, traceroute, whois": Command(hosts("fetch", FIRST), valued="-c -t -W"),
    "gh": Command(_github(), option("read", "-F", "upload"), valued=_GH_VALUES),
    "gh api": Command(_github_api, uploads("-F --field"), valued="-X --method -f -F --field --raw-field -H -q --jq --input --hostname"),
    "gh gist create": Command(_github("publish"), each("read", detail="upload"), valued="-d --desc -f"),
    "gh gist edit": Command(_github("publish"), option("read", "-a --add", "upload"), each("read", AFTER_FIRST, "upload"), valued="-a --add -d --desc -f"),
    "gh release upload": Command(_github("send"), each("read", AFTER_FIRST, "upload"), valued=_GH_VALUES),
    "gh pr checkout": Command(_github("fetch"), here("checkout")),
    "gh repo delete, gh release delete, gh issue delete, gh secret delete": Command(_github("send"), _REMOTE_DELETE),
    "npm publish, pnpm publish, yarn publish, cargo publish, twine upload, uv publish, docker push": Command(unless("--dry-run", does("network", "publish"))),
    "npm view, npm info, npm audit, npm outdated, docker pull, apt update, apt-get update, brew update": Command(_FETCH),
    "kubectl get, kubectl describe, kubectl logs, aws s3 ls": Command(_FETCH),
    "kubectl apply, terraform apply, helm install, helm upgrade": Command(_SEND),
    "kubectl delete, terraform destroy, helm uninstall, aws s3 rm, aws s3 rb, gsutil rm, dropdb": Command(_REMOTE_DELETE),
    "kubectl": Command(OPAQUE, valued="-n --namespace --context"),
    "aws": Command(OPAQUE, valued="--profile --region"),
    # Packages
    "npm, pnpm, yarn, bun": Command(unless("--version -V", OPAQUE), valued="--filter -w", folder="--prefix --cwd -C"),
    _under("npm pnpm yarn bun", "install i add ci update upgrade"): Command(INSTALL),
    _under("pip pip3 pipx gem cargo go brew apt apt-get dnf yum conda mamba mise winget choco snap", "install"): Command(INSTALL),
    _under("uv poetry cargo apk", "add") + ", uv sync, uv pip install, uv tool install, poetry install": Command(INSTALL),
    "go get, go mod download, go mod tidy, bundle install, composer install, composer require, brew upgrade": Command(INSTALL),
    _under("npm pnpm yarn bun pip pip3 pipx brew apt apt-get uv", "uninstall remove purge"): Command(does("install", "removal")),
    # The machine
    "printenv": Command(rules.environment),
    "gh auth token, gcloud auth print-access-token, op read, pass show, vault read, vault kv get": Command(CREDENTIALS),
    "security find-generic-password, security find-internet-password, aws secretsmanager get-secret-value": Command(CREDENTIALS),
    "kill, pkill, killall, taskkill": Command(unless("-0 -l", does("kill"))),
    "crontab": Command(unless("-l", does("settings", "login or startup"))),
    "launchctl load, launchctl bootstrap, systemctl enable": Command(does("settings", "login or startup")),
    "claude mcp add, claude mcp add-json, claude config set, claude config add, claude plugin install, codex mcp add": Command(does("settings", "agent settings")),
    "docker volume rm, docker volume prune, docker system prune": Command(does("delete", "docker")),
}
# fmt: on
COMMANDS = {tuple(name.split()): command for names, command in _TABLE.items() for name in names.split(", ")}
# The names that a longer one starts with.
PREFIXES = {name[:length] for name in COMMANDS for length in range(1, len(name))}
UNLISTED = Command(OPAQUE)
