"""A team's repository on this disk, under a hosted name, and its members' clones."""

import os

from cully.local.git.checkout import find_checkout

PROJECT = "github.com/acme/shop"


def code(name, count=12):
    return "".join(f"def {name}_{number}():\n    return '{name} step {number}'\n\n" for number in range(count))


class Clone:
    def __init__(self, machine, folder):
        self.machine, self.folder = machine, folder

    def git(self, *arguments):
        return self.machine.git(self.folder, *arguments)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(text.encode())

    def read(self, path):
        return (self.folder / path).read_text()

    def add(self, path, text):
        self.write(path, (self.read(path) if (self.folder / path).exists() else "") + text)

    def commit(self, message="Change"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", f"--message={message}")
        return self.git("rev-parse", "HEAD")

    def branch(self, name):
        self.git("switch", "--create", name)

    def push(self):
        self.git("push", "--set-upstream", "origin", "HEAD")

    def squash(self, branch):
        """As a forge does it: onto main, which is pushed, and the branch is deleted."""
        self.git("switch", "main")
        self.git("pull")
        self.git("merge", "--squash", f"origin/{branch}")
        commit = self.commit(f"Squashed {branch}")
        self.git("push", "origin", "main", f":{branch}")
        return commit

    def checkout(self):
        return find_checkout(os.fspath(self.folder))


def host(machine, folder, project=PROJECT):
    """On `machine`, the project's address leads to the bare repository in `folder`."""
    machine.environment["GIT_ALLOW_PROTOCOL"] = "file"
    machine.git(machine.home, "config", "--global", f"url.{folder.as_uri()}.insteadOf", f"https://{project}.git")
    if not folder.exists():
        machine.git(machine.home, "init", "--bare", "--initial-branch=main", folder)


def clone(machine, name, *options, project=PROJECT):
    machine.git(machine.home, "clone", *options, f"https://{project}.git", name)
    return Clone(machine, machine.home / name)
