import base64
import json
import random
import re
import string
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cully.shared import masking
from cully.shared.masking import mask_secrets


def noise(length):
    return ("aB3dE6gH9jK2mN5p" * 20)[:length]


PASSWORD = "fake" + "Pw4821x"
LOGIN = base64.b64encode(b"ana:" + PASSWORD.encode()).decode()
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PEM = "\n".join([BEGIN, noise(64), noise(64), noise(10) + "==", END])
TOKENS = [
    "cully_" + noise(41) + "-_",
    "sk-" + noise(48),
    "sk-proj-" + noise(40) + "_" + noise(40),
    "sk-ant-" + "api03-" + noise(90),
    "sk-" + "a" * 40,
    "AKIA" + noise(16).upper(),
    "ghp_" + noise(36),
    "ghs_" + noise(36),
    "github_pat_" + noise(22) + "_" + noise(59),
    "glpat-" + noise(20),
    "xoxb-" + "1234567890-1234567890-" + noise(24),
    "AIza" + noise(35),
    "ya29." + noise(80),
    "sk_live_" + noise(24),
    "whsec_" + noise(32),
    "npm_" + noise(36),
    "pypi-" + "AgEI" + noise(80),
    "hf_" + noise(34),
    "SG." + noise(22) + "." + noise(43),
    "eyJ" + noise(20) + ".eyJ" + noise(40) + "." + noise(43),
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
@pytest.mark.parametrize("place", ["{}", "use {}.", 'KEY="{}"', "a\\n{}\\n", "密钥{}了", "Bearer {}", "token={}"])
def test_a_provider_token_is_masked_once_wherever_it_stands(token, place):
    assert mask_secrets(place.format(token)) == (place.format("[masked]"), 1)


@pytest.mark.parametrize(
    "place",
    [
        "PASSWORD=@@",
        "export DB_PASSWORD='@@' && make",
        "PGPASSWORD=@@ psql",
        "DB_PASS=@@\r\nDB_USER=ana",
        "aws_secret_access_key = @@",
        '{"api_key": "@@", "user": "ana"}',
        '{\\"apiKey\\":\\"@@\\"}',
        "connect(user='ana', password='@@')",
        'token = login(password="@@")',
        'password: str = "@@"',
        'os.environ["API_TOKEN"] = "@@"',
        "db:\n  password: @@\n",
        "The password: @@.",
        "Server=db;Pwd=@@;Database=shop",
        "https://example.com/a?access_token=@@&page=2",
        "//example.com/:_authToken=@@",
        "Authorization: Bearer @@",
        "-H 'authorization: token @@'",
        '{"Authorization": "Bearer @@"}',
        "X-Api-Key: @@",
        "curl -s -u ana:@@ https://example.com",
        'curl --user "ana:@@" example.com',
        "login --password @@ --verbose",
        "login --db-password=@@",
        'login --api-key "@@"',
        "mysql -u root -p@@ shop",
        "sshpass -p @@ ssh db",
        "redis://:@@@cache:6379/0",
        "**Password:** @@",
        "`DB_PASSWORD`: `@@`",
        "| DB_PASSWORD | @@ |",
        "|password|@@|",
        "| User | Password |\r\n| --- | --- |\r\n| ana | @@ |\r\n",
        "API key: @@",
        "The staging password is @@",
        "The password of the replica is @@.",
        "@@ is the new password.",
        '{"text": "Done.\\nThe password is @@\\nBye"}',
        "Cookie: sessionid=@@",
        "CREATE ROLE app WITH PASSWORD '@@';",
        "CREATE USER app IDENTIFIED BY '@@';",
        "- name: DB_PASSWORD\n  value: @@\n",
        '- name: DB_PASSWORD\r\n  value: "@@"\r\n',
        "<password>@@</password>",
        "ENV DB_PASSWORD @@",
        "machine example.com login ana password @@",
        "mongosh -p @@",
        "sqlcmd -P @@",
        "some-tool -u ana -p @@",
        "docker exec db mysql -p@@",
        "aws configure set aws_secret_access_key @@",
        "gh secret set DEPLOY --body @@",
        "echo @@ | docker login -u ana --password-stdin",
        'get(url, auth=("u", "@@"))',
        'os.getenv("DB_PASSWORD", "@@")',
        "ID/PW: ana/@@",
        "tool --pass @@",
        "requirepass @@",
        "https://example.com/a?key=@@",
    ],
)
def test_only_the_value_of_a_named_secret_is_masked(place):
    assert mask_secrets(place.replace("@@", PASSWORD, 1)) == (place.replace("@@", "[masked]", 1), 1)


@pytest.mark.parametrize(
    "password", ["Summer.Rain2024", "swordfish", "python123", "MyPassword!1", "p4ssw0rd", "@dmin2024", "84629173"]
)
@pytest.mark.parametrize(
    "place",
    [
        "password: @@",
        "**Password:** @@",
        "`DB_PASSWORD`: `@@`",
        'The password is "@@".',
        "WITH PASSWORD '@@'",
        "IDENTIFIED BY '@@'",
        "- name: DB_PASSWORD\n  value: @@",
        "<password>@@</password>",
        "ENV DB_PASSWORD @@",
        "machine example.com login ana password @@",
        "requirepass @@",
        "mongosh -p @@",
        "echo @@ | docker login --password-stdin",
        'get(url, auth=("u", "@@"))',
        'os.getenv("DB_PASSWORD", "@@")',
    ],
)
def test_where_only_a_password_can_stand_any_shape_is_masked(place, password):
    assert mask_secrets(place.replace("@@", password, 1)) == (place.replace("@@", "[masked]"), 1)


@pytest.mark.parametrize("symbols", ["", "!@#$%^&*", "!@#$%^&*()-_=+[]{}<>?,.:;~"])
def test_nine_in_ten_generated_passwords_are_masked_to_the_last_few_characters(symbols):
    chance = random.Random(1)
    places = ["**Password:** @@", "The password is @@", "WITH PASSWORD '@@'", "DB_PASSWORD=@@", "| password | @@ |"]
    passwords = ["".join(chance.choices(string.ascii_letters + string.digits + symbols, k=16)) for _ in range(100)]
    for place in places:
        left = [len(mask_secrets(place.replace("@@", password))[0]) - len(place) for password in passwords]
        assert sum(length <= len("[masked]") for length in left) >= 90, place


@pytest.mark.parametrize(
    "password", ["p@ss@word1", "a/b+c=d/e9", "wh?t#ever!", "p%40ss:word", "пароль-123", "it's(me)1"]
)
def test_a_password_in_a_url_is_masked_whatever_it_holds(password):
    assert mask_secrets(f"postgres://u:{password}@db/x?as=a@b") == ("postgres://u:[masked]@db/x?as=a@b", 1)


def test_a_short_password_becomes_asterisks_and_the_hash_beside_it_stays():
    commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
    assert mask_secrets(f"postgres://u:fakepw@db/x {commit}") == (f"postgres://u:***@db/x {commit}", 1)
    assert mask_secrets("PASSWORD=" + "ab") == ("PASSWORD=**", 1)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"a\n{PEM}\nb c", "a\n[masked]\nb c"),
        (PEM.replace("\n", "\r\n  "), "[masked]"),
        (PEM.replace("\n", " "), "[masked]"),
        (json.dumps({"pem": PEM}), '{"pem": "[masked]"}'),
        (PEM[:110], "[masked]"),
        (f"{BEGIN}\n{noise(64)}\nThen it broke.", "[masked]\nThen it broke."),
        (PEM.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB12\n\n", 1), "[masked]"),
        ("MAPS_KEY=" + noise(32), "MAPS_KEY=[masked]"),
        (f"Basic {LOGIN}", "Basic [masked]"),
        (
            "https://hooks.slack" + ".com/services/T01/B02/" + noise(24),
            "https://hooks.slack.com/services/[masked]",
        ),
        (f"https://{noise(52)}@dev.azure.com/a", "https://[masked]@dev.azure.com/a"),
        ("db:\n  password: " + "swordfish", "db:\n  password: [masked]"),
        ('password = "' + 'correct horse battery"', 'password = "[masked]"'),
    ],
)
def test_keys_webhooks_and_worded_passwords_are_masked_whole(text, masked):
    assert mask_secrets(text) == (masked, 1)


@pytest.mark.parametrize(
    "text",
    [
        "9fceb02d0ae598e95dc970b74767f19372d61af8 123e4567-e89b-12d3-a456-426614174000",
        "token = get_token()",
        "token = self.token",
        "TOKEN=get_token()",
        "def login(password: str, token: Optional[str] = None): ...",
        "password: SecretStr",
        "connect(password=password, token=access_token)",
        "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} SECRET=$(cat file)",
        "api_key = os.environ['API_KEY']",
        "apiKey: process.env.API_KEY,",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=<your key> TOKEN=your-token-here",
        "if token == other: pass",
        "max_tokens=4096 next_page_token=abc123def456",
        "PWD=/home/ana/shop USE_TOKEN=1 CACHE_KEY=9fceb02d0ae598e95dc970b7",
        "In function 'read_token': /home/ana/src/http.c:1147:12: warning",
        "The secret is in arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbC123",
        "valueFrom: arn:aws:secretsmanager:ap-southeast-2:123456789012:secret:prod/shop/db-x7Kq2Z",
        "Call cully_context, then cully_log.",
        "Fix the token: it expired. Reset the password: users forget it.",
        "Bearer tokens and Basic authentication both work. Authorization: required",
        "Authorization: Bearer $TOKEN",
        "Use the --password option, or --password-stdin, or --token TOKEN.",
        "postgres://u:${PASSWORD}@db/x https://example.com:8443/@ana ssh://git@example.com:22/a",
        "task-a1b2c3d4e5f6a7b8c9d0e1f2 sk-learn-pipeline-for-search",
        "docker run -u 1000:1000 image; mysql -p shop",
        f"The file starts with {BEGIN} and is too open.",
        "tests/test_auth.py::test_refresh_token: FAILED",
        "password=\nuser=ana",
        'EXPIRED_TOKEN = "expired_token"; api_key="hf_..."',
        "docker run --name mysql -p3306:3306",
        "Run gh auth login --with-token before pushing",
        "find /var/lib/mysql -print",
        "first_pass=2024-01-05",
        'password: "Mot de passe"',
        "The password is hashed with argon2id, and the token is base64.",
        "The key was rotated in commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "The token is [revoked](team.md#tokens). To sign in, see [MCP OAuth](mcp-oauth.md).",
        "The credentials provider is org.example.s3a.SimpleAWSCredentialsProvider",
        "isinstance(key, (Ed25519PublicKey, Ed448PublicKey))",
        'url = f"redis://:{password}@{host}:{port}"',
        "session_id=123e4567-e89b-12d3-a456-426614174000",
    ],
)
def test_hashes_code_placeholders_and_prose_stay_intact(text):
    assert mask_secrets(text) == (text, 0)


@pytest.mark.parametrize("piece", ["token=", "sk-", "eyJ", "://a:", "curl -u ", BEGIN, 'password="', "--token "])
def test_a_secret_after_a_long_run_of_near_misses_is_masked(piece):
    masked, _ = mask_secrets(piece * 2_000 + "\n. " + TOKENS[0])
    assert masked.endswith("[masked]")


def test_a_chain_of_secrets_that_hide_each_other_takes_few_passes(monkeypatch):
    passes = []
    find = masking._secret_spans
    monkeypatch.setattr(masking, "_secret_spans", lambda text: passes.append(text) or find(text))
    masked, _ = mask_secrets(("dop_" + "v1_" + "a" * 64) * 2_000)
    assert "v1_" not in masked and len(passes) <= 10


FRAGMENTS = [
    *TOKENS[:8],
    PASSWORD,
    BEGIN,
    END,
    "PASSWORD",
    "token",
    "--password ",
    "Bearer ",
    "curl -u ",
    "a://u:",
]
FRAGMENTS += ["Authorization: ", "[masked]", "[masked", *" \n\\\"'=:@*/.]a1"]

FRAGMENTS += ["password is ", " is the password", "key ", "login(", "echo ", " -p ", "Cookie: a=", "value", *"|,`<>"]


def steps(text):
    """How many lines of Python masking runs. Time inside a pattern is not counted."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    mask_secrets(text)
    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        mask_secrets(text)
    finally:
        sys.settrace(previous)
    return count


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=5).map("".join))
def test_four_times_the_text_takes_about_four_times_the_steps(piece):
    text = piece * (1_500 // len(piece) + 1)
    assert steps(text * 4) <= 6 * steps(text)


def test_text_without_a_keyword_compiles_no_pattern(monkeypatch):
    monkeypatch.setattr(re, "_compile", lambda *_: pytest.fail("A pattern was used."))
    found = mask_secrets("git commit -m 'Round the totals' && make test")
    monkeypatch.undo()
    assert found[1] == 0


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join))
def test_masking_never_lengthens_text_and_a_second_pass_finds_nothing(text):
    masked, count = mask_secrets(text)
    assert len(masked) <= len(text)
    assert (count == 0) == (masked == text)
    assert mask_secrets(masked) == (masked, 0)
