"""A real OpenID provider on loopback: npm's `oidc-provider`."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from cully_server.web.console.provider import CALLBACK
from harness.browsing import Page
from harness.servers import wait_for
from tests.support.programs import TOOLS, required

INSTALLED = TOOLS / "agents"
DOMAIN = "example.com"
NAME = "Example SSO"


class RealProvider:
    def __init__(self, url, accounts_file):
        self.url = url
        self._accounts_file = accounts_file
        self._accounts = {}
        # For `Server(**settings)`, which makes CULLY_* variables of them.
        self.settings = {
            "oidc_issuer": url,
            "oidc_client_id": "cully",
            "oidc_client_secret": "a-secret~for+tests",
            "oidc_name": NAME,
            "oidc_domains": DOMAIN,
        }

    def add_account(self, sub, **claims):
        """Unless `claims` differ, it is named `sub` and has a verified address at the allowed domain."""
        self._accounts[sub] = {"name": sub, "email": f"{sub}@{DOMAIN}", "email_verified": True} | claims
        self._accounts_file.write_text(json.dumps(self._accounts))

    def sign_in(self, browser, response, sub, **claims):
        """From Cully's sign-in page, or the provider's, to the page that Cully shows afterwards."""
        self.add_account(sub, **claims)
        if not self._shows(response):
            response = self.leave_for_provider(browser, response)
        if self._shows(response) and 'name="login"' in response.text:
            response = browser.submit(response, login=sub, password="any")
        if self._shows(response):
            assert 'value="consent"' in response.text, response.text
            response = browser.submit(response)
        return response

    def _shows(self, response):
        return str(response.url).startswith(f"{self.url}/")

    def leave_for_provider(self, browser, response):
        for words, address in Page(response.text).links.items():
            if NAME in words:
                return browser.get(response.url.join(address))
        return browser.submit(response, NAME)


@contextmanager
def running_provider(folder):
    node = shutil.which("node") if (INSTALLED / "node_modules" / "oidc-provider").is_dir() else None
    node = required(node, "oidc-provider is not installed. Run `make agents`, which needs Node.")
    accounts, log = Path(folder, "accounts.json"), Path(folder, "provider.log")
    accounts.write_text("{}")
    with log.open("wb") as output:
        command = [node, Path(__file__).with_suffix(".mjs"), INSTALLED, accounts, CALLBACK]
        process = subprocess.Popen(command, env={}, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(r"serving at (\S+)\n", log.read_text())

    try:
        yield RealProvider(wait_for(announced, "the provider's address")[1], accounts)
    finally:
        process.terminate()
        process.wait(60)
