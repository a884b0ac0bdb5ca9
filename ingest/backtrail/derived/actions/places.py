"""Where a path or an address in a tool call leads, and what kind of place that is. The disk is never asked."""

import ntpath
import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from backtrail.projects import covers

# Stands in a word for a part that only running the command would tell.
UNKNOWN = "\0"
_UNKNOWN_HOME = UNKNOWN + "~"
# What a program is given for `<(command)`.
SUBSTITUTED_FILE = "/dev/fd/63"

_LONGEST_PATH = 4096
_WINDOWS = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_GIT_BASH_DRIVE = re.compile(r"(?:/cygdrive|/mnt)?/([A-Za-z])(?:/|$)")
_HOME = re.compile(r"(?i)(?:[a-z]:|/mnt/[a-z]|/var)?[/\\](?:home|users)[/\\][^/\\]+|/root(?=/|$)")
_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|tty|std(?:in|out|err)|fd/.*)|(?i:nul)|-|")
_ADDRESS = re.compile(r"(?:[A-Za-z][\w+.-]*://)?(?:[^/?#\s]*@)?(\[[0-9A-Fa-f:.]+\]|\w[\w.-]*)(?:[:/?#]|$)")
_LOOPBACK = re.compile(r"(?:.+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]")

# These are searched for in a path that is in lower case and has forward slashes.
_SENSITIVE = re.compile(
    r"""/(?: \.env(?:rc|[.*-][^/]*)? | [^/]+\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate|keychain-db)
           | id_(?:rsa|dsa|ecdsa|ed25519|\*)[^/]* | \.?(?:credentials?|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|xml))?
           | \.(?:npmrc|pypirc|pgpass|git-credentials|htpasswd|vault-token|my\.cnf|s3cfg|dev\.vars|claude\.json)
           | [._]netrc | service[-_]?account[^/]*\.json | client_secret[^/]*\.json | kubeconfig
           | \.(?:ssh|aws|gnupg|azure|kube|password-store|config/gcloud)(?:/.*)? | \.docker/config\.json
           | gh/hosts\.yml | \.codex/auth\.json | etc/g?shadow | proc/[^/]+/environ | \.(?:bash|zsh)_history
           | login\ data | cookies\.sqlite | logins\.json )$""",
    re.VERBOSE,
)
_NOT_SENSITIVE = re.compile(
    r"[.-](?:example|sample|template|dist|pub|md|[jt]s)$|/(?:known_hosts|cacert\.pem)$|/\.(?:ssh|aws)/config$"
)
_SETTINGS = (
    ("agent settings", r"/\.claude(?:/settings[^/]*|/\*|\.json)?$|/managed-settings\.json$|/\.mcp\.json$"),
    ("agent settings", r"/\.codex(?:/config\.toml|/rules/.*|/hooks\.json)?$"),
    ("hook", r"/\.(?:claude|git)/hooks(?:/|$)|/\.husky(?:/|$)"),
    ("shell profile", r"/\.(?:bashrc|bash_profile|bash_login|profile|zshrc|zshenv|zprofile|zlogin)$|/config\.fish$"),
    ("shell profile", r"/etc/(?:profile|bash\.bashrc|environment)|powershell/[^/]*profile\.ps1$"),
    ("login or startup", r"/\.ssh/(?:authorized_keys|config)$|/etc/(?:sudoers|cron)|/launch(?:agents|daemons)/"),
    ("login or startup", r"/\.config/(?:systemd|autostart)/|/etc/systemd/|/programs/startup/"),
)
_SETTING = re.compile("|".join(f"({pattern})" for _, pattern in _SETTINGS))


class Word(NamedTuple):
    """An argument as the program gets it, and as it was written."""

    text: str
    written: str
    has_wildcard: bool = False

    @property
    def is_known(self) -> bool:
        return not self.has_wildcard and UNKNOWN not in self.text


def literal(text: str) -> Word:
    return Word(text, text)


class Effect(NamedTuple):
    """An action, before it is tied to its call."""

    kind: str
    target: str | None = None
    written: str | None = None
    detail: str | None = None
    # For a path that is known in part: the path with * for the rest.
    pattern: str | None = None
    destination: str | None = None
    command: str | None = None
    # For `cp a b` and `mv a b`: the name that a takes inside b, if b is a folder.
    name_inside: str | None = None


@lru_cache(maxsize=256)
def user_home(*folders: str | None) -> str:
    return next((found[0] for folder in folders if (found := _HOME.match(folder or ""))), _UNKNOWN_HOME)


@lru_cache(maxsize=1024)
def joined(folder: str, path: str) -> str:
    if _WINDOWS.match(folder) or _WINDOWS.match(path):
        if drive := _GIT_BASH_DRIVE.match(path):
            path = f"{drive[1].upper()}:\\{path[drive.end() :]}"
        if not path.startswith(("/", UNKNOWN)):
            return ntpath.normpath(ntpath.join(folder, path))
    whole = path if path.startswith(UNKNOWN) else posixpath.join(folder, path)
    # What lies above an unknown folder is unknown too.
    if "/.." in whole and whole.startswith(UNKNOWN):
        return UNKNOWN + "/" + posixpath.basename(whole)
    return posixpath.normpath(whole)


def on_path(kind: str, word: Word, folder: str, detail: str | None = None) -> list[Effect]:
    """Nothing for a stream, such as /dev/null."""
    if _DEVICE.fullmatch(word.text):
        return []
    path = joined(folder, word.text if len(word.text) <= _LONGEST_PATH else UNKNOWN)
    if word.has_wildcard or UNKNOWN in path:
        return [Effect(kind, None, word.written, detail, path.replace(_UNKNOWN_HOME, "~").replace(UNKNOWN, "*"))]
    return [Effect(kind, path, word.written, detail)]


def host_of(address: str) -> str | None:
    found = _ADDRESS.match(address)
    # In `https://$HOST/`, the scheme would pass for the host.
    return found[1].lower() if found and not address.startswith("://", found.end(1)) else None


def is_loopback(host: str) -> bool:
    return bool(_LOOPBACK.fullmatch(host))


@lru_cache(maxsize=4096)
def is_sensitive(path: str) -> bool:
    plain = path.lower().replace("\\", "/")
    return bool(_SENSITIVE.search(plain)) and not _NOT_SENSITIVE.search(plain)


@lru_cache(maxsize=1024)
def setting_at(path: str) -> str | None:
    """What the file is, if it decides what an agent may do or what runs by itself."""
    found = _SETTING.search(path.lower().replace("\\", "/"))
    return _SETTINGS[found.lastindex - 1][0] if found and found.lastindex else None


@lru_cache(maxsize=4096)
def is_outside(path: str, project: str | None, started_in: str | None) -> bool | None:
    if path.startswith("*") or not project:
        return None
    return not (covers(project, path) or covers(started_in or project, path))
