"""Runs the real Claude Code CLI against a mock API: cleared environment, throwaway home, loopback only.

With the `rig` fixture, a test calls `rig.ask(prompt, *flags, answers=[call("Read", file_path=...), say("Done.")])`.
`rig.home`, `rig.claude_home` and `rig.data_folder` have the same paths inside and outside the rig. Keep what
`rig.repo` and `rig.write` make under `rig.home`.
"""

import json
import os
import re
import select
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
MOCK_API = Path(__file__).with_name("mock_api.py")


def say(text):
    """An answer of the model that ends its turn."""
    return [{"type": "text", "text": text}]


def call(tool, /, **tool_input):
    """An answer of the model that calls a tool. Add two of these to call both at once."""
    return [{"type": "tool_use", "name": tool, "input": tool_input}]


def blocks_of(content):
    return say(content) if isinstance(content, str) else content


def sent_text(request):
    """All text in the messages of a request, tool results aside."""
    return "\n".join(block.get("text", "") for sent in request["messages"] for block in blocks_of(sent["content"]))


@dataclass
class Run:
    result: dict  # what `claude -p --output-format json` printed
    requests: list  # the bodies that the API received, in order, subagents included

    @property
    def session_id(self):
        return self.result["session_id"]

    @property
    def tool_results(self):
        """The text of each tool result in the last request."""
        blocks = [block for sent in self.requests[-1]["messages"] for block in blocks_of(sent["content"])]
        results = [blocks_of(block["content"]) for block in blocks if block["type"] == "tool_result"]
        return ["".join(part.get("text", "") for part in result) for result in results]


class Rig:
    """The mock API's process holds a network and a mount namespace, and every command joins them."""

    def __init__(self, binary, folder):
        self.binary = binary
        self.home = folder / "home"
        self.claude_home = self.home / ".claude"
        self.data_folder = self.home / "store"
        self._api = folder / "api"
        self._processes = []
        self.claude_home.mkdir(parents=True)
        self.write(self._api / "script.json", [])
        self.write(self.home / ".claude.json", {"hasCompletedOnboarding": True, "theme": "dark"})
        self.write(self.home / ".gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
        setup = ["ip link set lo up", *self._private_tmp(folder / "tmp"), 'exec "$@"']
        isolate = ["unshare", "--net", "--mount", "sh", "-c", " && ".join(setup), "sh"]
        self._mock = subprocess.Popen(
            [*isolate, sys.executable, MOCK_API, self._api], env={"PATH": SYSTEM_PATH}, stdout=subprocess.PIPE
        )
        port = self._mock.stdout.readline()
        assert port, "Could not make the namespaces. The rig needs Linux, root, unshare, nsenter and ip."
        self.env = {
            "HOME": self.home,
            "BACKTRAIL_HOME": self.data_folder,
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "ANTHROPIC_API_KEY": "dummy-key-for-the-mock-api",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{int(port)}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
            "DISABLE_AUTOUPDATER": 1,
        }

    def _private_tmp(self, tmp):
        """Shell commands that cover /tmp with `tmp`, and keep in view what the run needs from it."""
        tmp.mkdir()
        tmp.chmod(0o1777)
        needed = [self.home, self._api, self.binary.parent, MOCK_API.parents[2], sys.prefix, sys.base_prefix, *sys.path]
        commands = []
        for path in sorted({Path(path).absolute() for path in needed}):
            if Path("/tmp") in path.parents and path.is_dir():
                mount_point = tmp / path.relative_to("/tmp")
                mount_point.mkdir(parents=True, exist_ok=True)
                commands.append(shlex.join(["mount", "--bind", str(path), str(mount_point)]))
        return [*commands, shlex.join(["mount", "--rbind", str(tmp), "/tmp"])]

    def close(self):
        for process in [*self._processes, self._mock]:
            process.terminate()
            process.communicate()

    def write(self, path, content):
        """Write text, or anything else as JSON."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def repo(self, name="repo", files=None):
        root = self.home / name
        root.mkdir()
        for path, content in (files or {}).items():
            self.write(root / path, content)
        self.run("git", "init", "-q", cwd=root)
        return root

    def command(self, *args, cwd=None, env=None):
        """The command line that runs `args` inside the rig."""
        variables = [f"{name}={value}" for name, value in {**self.env, **(env or {})}.items()]
        enter = ["nsenter", f"--target={self._mock.pid}", "--net", "--mount"]
        return [*enter, "env", "-i", f"--chdir={cwd or self.home}", *variables, *map(os.fspath, args)]

    def run(self, *args, cwd=None, env=None, stdin="", check=True):
        """Run any program inside the rig, `backtrail` for one."""
        command = self.command(*args, cwd=cwd, env=env)
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=180)
        assert not check or done.returncode == 0, f"{args} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def start(self, *args, cwd=None, env=None):
        """Start a server inside the rig. It is stopped with the rig."""
        process = subprocess.Popen(self.command(*args, cwd=cwd, env=env), stdout=subprocess.PIPE, text=True)
        self._processes.append(process)
        return process

    def converse(self, prompt, until, cwd, env=None):
        """An interactive session in a trusted folder. Returns what it drew, less spaces, once `until` holds."""
        config = self.home / ".claude.json"
        self.write(config, json.loads(config.read_text()) | {"projects": {str(cwd): {"hasTrustDialogAccepted": True}}})
        screen, terminal = os.openpty()
        command = self.command(self.binary, prompt, cwd=cwd, env=env)
        self._processes.append(subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal))
        os.close(terminal)
        received, text, deadline = b"", "", time.monotonic() + 90
        while not until(text):
            assert time.monotonic() < deadline, text[-2000:]
            if select.select([screen], [], [], 0.2)[0]:
                received += os.read(screen, 65536)
                text = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]|\s", "", received.decode(errors="replace"))
        os.close(screen)
        return text

    def claude(self, *args, **options):
        return self.run(self.binary, *args, **options)

    def ask(self, prompt, *args, answers=(), **options):
        """One `claude -p` run, in which the model gives `answers` in order and then "Noted."."""
        self.write(self._api / "script.json", list(answers))
        log = self.write(self._api / "requests.jsonl", "")
        done = self.claude("-p", prompt, "--output-format", "json", *args, **options)
        return Run(json.loads(done.stdout), [json.loads(line) for line in log.read_text().splitlines()])
