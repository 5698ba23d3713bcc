"""Recognises keys and passwords, so that none is copied."""

import re

_FILE_NAME = re.compile(
    r"(?i)\.(key|pem|p12|jwks|keytab)\b|^(slurmdbd\.conf|id_[a-z]+sa|id_ed25519|jwks\.json)"
    r"|^(sssd|nslcd)\.conf|^ldap\.secret$"
    r"|credentials|netrc|my\.cnf|pgpass|^\.?(passw(or)?ds?|secrets?|token)(\.\w+)?$"
)
_WORD = r"(?:passw(?:or)?d|passphrase|(?<!by)(?<!com)pass|_pwd|secret|token|(?:api|access)_?key)"
_LITERAL = r"[^\s$`(){}'\"/<%]"
_TEXT = re.compile(
    "|".join(
        [
            r"PRIVATE KEY-----",
            rf"{_WORD}[\"']?\]?\s*[=:]\s*[\"']{_LITERAL}[^\"']{{2}}",
            rf"{_WORD}=(?!(?:true|false|yes|no)\b){_LITERAL}{{3}}",
            rf"^\s*\w*{_WORD}\s*[=:]\s+{_LITERAL}{{3,}}\s*$",
            rf"(?:--|\blogin\s+\S+\s+){_WORD}\s+[\"']?{_LITERAL}{{3}}",
            rf"://[^\s/:@]+:{_LITERAL}+@",
            r"\b(?:bearer|authorization: *\w+) +[\w.+/=-]{12}",
            rf"\b(?:mysql\w*|mariadb)\b.{{0,200}}\s(?-i:-p)[\"']?{_LITERAL}",
            rf"\b(?:sshpass\s+-p|ipmitool\b.{{0,200}}\s(?-i:-P))\s*[\"']?{_LITERAL}",
            rf"\bcurl\b.{{0,200}}\s(?:-u|--user)[\s=]*[\"']?[\w.@-]+:{_LITERAL}",
            r"/(?:services|webhooks?)/[\w/-]{30}",
        ]
    ),
    re.IGNORECASE,
)


def is_secret_file(name: str) -> bool:
    return bool(_FILE_NAME.search(name))


def line_with_secret(text: str) -> int | None:
    lines = enumerate(text.split("\n"), 1)
    return next((number for number, line in lines if _TEXT.search(line)), None)
