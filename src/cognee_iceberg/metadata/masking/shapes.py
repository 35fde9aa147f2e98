"""Secrets that give themselves away by their form, with no key to name them."""

import re
from collections.abc import Callable
from functools import cached_property

from cognee_iceberg.metadata.masking.keys import threshold
from cognee_iceberg.metadata.masking.values import Strength, strength

SecretSpan = tuple[int, int]

# The prefixes that issuers put on their tokens, checked against gitleaks and detect-secrets.
_PREFIXES = r"""
    AIza | GOCSPX- | 1//0 | ABSK | do[opr]_v1_                                  # clouds
  | dapi | dbt[cu]_ | pscale_(?:pw|tkn)_ | sbp_ | pcsk_                         # data platforms
  | hv[sbr]\. | AGE-SECRET-KEY- | ops_ | dp\.(?:pt|st)\.                        # vaults
  | gh[pousr]_ | github_pat_ | gl(?:pat|dt|rt|ptt|cbt|oas)- | ATATT | pul-      # code
  | AKCp | dckr_pat_ | npm_ | pypi-                                             # packages
  | sk- | hf_ | api_org_ | gsk_ | pplx- | r8_ | xai- | lsv2_                    # models
  | gl(?:sa|c)_ | NRAK- | sntry[su]_                                            # monitoring
  | [rs]k_(?:live|test|prod)_ | whsec_ | shp(?:at|ca|pa|ss)_ | sq0(?:atp|csp)-  # payments
  | (?:key-|secret_)(?=\w{32})
  | xapp- | SG\. | xkeysib- | PMAK- | lin_api_ | ntn_ | pat- | sk\.(?=eyJ) | EAA(?=\w{80})"""

_PRINCIPAL = re.compile(
    r"(?i:mailto|sip|slack|\w*(?:user|group|account|owner|contact|mail|team|author|steward))"
)
_MAILBOX = re.compile(r"[A-Za-z]++\d*+(?:[._+-][A-Za-z]*+\d*+)*+")
_FULL_NAME = re.compile(r"(?!.*(?:secret|pass))[a-z]++(?:[._-][a-z]++)++\d?")
_DOMAIN = re.compile(r"@(?!db\b)[\w-]++(?:\.[A-Za-z][\w-]*+)++(?![:/]\w)")
_VERSION_OR_TIME = re.compile(
    r"(?:\d\d|v?\d++(?:\.\d++)++)@|[^@]*+@(?:sha256:|v?\d++\.\d++\.\d++(?!\.))"
)


def _always(found: re.Match[str]) -> bool:
    return True


def _is_given(found: re.Match[str]) -> bool:
    return strength(found["secret"]) > Strength.NONE


def _is_no_word(found: re.Match[str]) -> bool:
    secret = found["secret"]
    return strength(secret) >= Strength.MIXED and not re.fullmatch(r"[A-Za-z][a-z/_.-]*", secret)


def _is_generated(found: re.Match[str]) -> bool:
    """False for a name that only begins like a token, such as `sk-learn-feature-vector`."""
    runs = re.findall(r"[^\W_]{16,}", tail := found["tail"])
    return strength(tail) == Strength.RANDOM or any(strength(run) != Strength.WORD for run in runs)


def _is_login(found: re.Match[str]) -> bool:
    """False for an address with a label, such as `user:jane2@acme.example`."""
    text, (start, end) = found.string, found.span("secret")
    if _VERSION_OR_TIME.match(text, start, end + 32) or not _is_given(found):
        return False
    mailbox = _MAILBOX if _PRINCIPAL.fullmatch(found["user"]) else _FULL_NAME
    is_mailbox = mailbox.fullmatch(found["secret"]) or found["user"] == "serviceAccount"
    return not (is_mailbox and _DOMAIN.match(text, end, end + 256))


class _Shape:
    """A pattern with the group `secret`. Only a text that holds one of the `hints` is searched."""

    def __init__(self, hints: str, holds: Callable[[re.Match[str]], bool], pattern: str) -> None:
        self._hints, self._holds, self._source = hints.split() or [""], holds, pattern

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source, re.VERBOSE | re.DOTALL)

    def find(self, text: str) -> list[SecretSpan]:
        if not any(map(text.__contains__, self._hints)):
            return []
        return [
            found.span("secret") for found in self._pattern.finditer(text) if self._holds(found)
        ]


_TOKENS = [
    _Shape(
        "",
        _is_generated,
        rf"""(?<![A-Za-z0-9_-])
             (?P<secret>(?:{_PREFIXES}) (?P<tail>[\w-]{{16,}}+(?:\.[\w-]{{16,}}+)*+))""",
    ),
    _Shape(
        "",
        _always,
        r"""(?:(?<![A-Za-z0-9_-])|(?<=/bot)) (?P<secret>
              eyJ[\w-]{4,}+\.[\w-]{2,}+(?:\.[\w-]*+)++            # JWT
            | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}+               # AWS
            | GOOG[A-Z0-9]{20,}+ | ya29\.[\w.-]{20,}+             # Google
            | [\w~.]{3}\dQ~[\w~.-]{30,}+                          # Microsoft Entra
            | LTAI[A-Za-z0-9]{12,}+ | xox[abeoprs]-[\w-]{15,}+    # Alibaba, Slack
            | pat\w{14}\.[0-9a-f]{64} | \d{8,12}:AA[\w-]{30,}+ )  # Airtable, Telegram""",
    ),
    _Shape(
        "-----BEGIN",
        _always,
        r"(?P<secret>-----BEGIN[A-Z0-9\ ]{1,40}----- .*? (?:-----END[A-Z0-9\ ]{1,40}-----|\Z))",
    ),
    _Shape(
        "hook .infura. .alchemy.",
        _always,
        r"""(?: hooks\.slack\.com/(?:services|workflows|triggers) | /IncomingWebhook
              | office\.com/webhook\w{0,2} | discord(?:app)?\.com/api/webhooks
              | hooks\.zapier\.com/hooks/catch | \.(?:infura\.io|g\.alchemy\.com)/v\d )
            / (?P<secret>[\w/@-]++)""",
    ),
]
_LOGINS = [
    # A password in a URL may itself hold @ or /.
    _Shape("@", _is_given, r"""://[^\s:/]*+: (?!\d++[/?\#;]) (?P<secret>(?:(?!://)[^\s"'])+)@"""),
    _Shape("@", _always, r"https?:// (?P<secret>[\w.~-]{16,}+)@"),
    _Shape(
        "jdbc:oracle sqlplus",
        _is_given,
        r"(?:jdbc:oracle:\w++:|sqlplus\ (?:-\w\ )?) [\w$]++/ (?P<secret>[^\s@:]++)(?=[@\s]|\Z)",
    ),
    _Shape(
        "@",
        _is_login,
        r"""(?<![\w.:/@-]) (?P<user>[\w.-]++): (?!/) (?P<secret>[^\s"':]{1,128}) (?=@[\w\[])""",
    ),
    _Shape("/", _is_no_word, r"(?i:cred\w{0,8}|login):\ [\w.@-]++\ /\ (?P<secret>\S++)(?<!:)"),
]
_HEADERS = [
    _Shape("earer asic", _is_no_word, r"\b(?:[Bb]earer|[Bb]asic)\ (?P<secret>[\w.~+/-]{12,}+=*+)"),
    _Shape(
        "ookie:",
        _is_given,
        r"""[Cc]ookie:\ ? (?P<secret>[\w.-]++=[^\s;'"]++(?:;\ ?[\w.-]++=[^\s;'"]++)*+)""",
    ),
]
_CODE = [
    _Shape(
        "-p -P -a -u",
        _is_given,
        r"""\b(?: (?:mysql\w{0,5}|mariadb) \ [^\n]{0,200}? (?<=\ )-p
                | (?:sshpass|beeline|mongosh|docker\ login|az\ login) \ [^\n]{0,200}? (?<=\ )-p\ ?
                | (?:sqlcmd|bcp|zip|unzip) \ [^\n]{0,200}? (?<=\ )-P\ ?
                | redis-cli \ [^\n]{0,200}? (?<=\ )-a\ ?
                | (?:curl|lftp) \ [^\n]{0,200}? (?<=\ )(?:-u|--user)\ ? ["']?[\w.@-]{0,64}+[:,] )
            ["']? (?P<secret>[^\s"']++)""",
    ),
    _Shape(
        "uth",
        _is_given,
        r"""[Aa]uth (?:\ ?=\ ?)? [(*]{1,3} ["'][^"']{0,128}+["'], \ ? ["'] (?P<secret>[^"']++)""",
    ),
    _Shape(
        '"value"',
        lambda found: strength(found["secret"]) >= threshold(found["key"]),
        r""""value": \s*+ "(?P<secret>[^"]++)", \s*+ "(?:name|key)": \s*+ "(?P<key>[\w.-]++)\"""",
    ),
    _Shape("'", _is_given, r"(?i:\b(?:password|identified\s++by))\s++' (?P<secret>[^']++)"),
    _Shape(
        "'",
        _is_given,
        r"""(?i:(?:en|de)crypt)\( (?:[^(),]|\([^()]{0,200}\)){1,200},\s*+ (?:\w{1,16}\()?
            ' (?P<secret>[^']++)""",
    ),
]


def shaped_secrets(text: str) -> list[SecretSpan]:
    return [span for shape in (*_TOKENS, *_LOGINS, *_HEADERS, *_CODE) for span in shape.find(text)]
