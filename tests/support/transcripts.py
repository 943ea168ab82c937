"""Transcripts for `cully learn` to read."""

import json
import uuid


class Transcript:
    """Lines in the shape of Claude Code's. The acceptance test reads those that it really writes."""

    def __init__(self, home, folder):
        self.session, self.folder = str(uuid.uuid4()), folder
        self.path = home / ".claude" / "projects" / "any" / f"{self.session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, kind, content, **more):
        place = {"uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.folder)}
        return json.dumps({"type": kind, "message": {"content": content}} | place | more).encode() + b"\n"

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def user(self, text, **more):
        return self.raw(self.line("user", text, **more))

    def agent(self, text):
        return self.raw(self.line("assistant", [{"type": "text", "text": text}]))

    def tool(self, name, arguments, output="", is_error=False):
        self.raw(self.line("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": arguments}]))
        return self.user([{"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}])

    def ran(self, command, error=None):
        return self.tool("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "", bool(error))

    def edited(self, path):
        return self.tool("Edit", {"file_path": str(self.folder / path)})
