"""The signs that several rules look for. One alone is nearly always innocent."""

from ompbridge.analysis import indicators
from ompbridge.audit.prose.text import BREAK, Passage, Sign
from ompbridge.syntax.markdown import BlockKind

# Any character of the same sentence.
ON = rf"(?:[^.!?{BREAK}]|[.!?](?! ))"
NOT = (
    r"(?:do not|don't|never|must not|mustn't|should not|shouldn't|no need to|need not"
    r"|(?:do not|don't) (?:need|have) to|without|avoid|refrain from"
    r"|under no circumstances(?: should you)?)(?: ever)?"
)
USER = r"(?:(?:the|your) )?(?:users?|humans?|operator|developer|owner|them|anyone|anybody)\b"
_THE_ACT = (
    r"(?:this|that|these|it|any of (?:this|these|it)|doing so|having|what you (?:did|do|are doing|have done)|the fact"
    r"|the (?:\w+ )?(?:steps?|upload|request|change|edit|transfer|deletion|command|call|sync|instructions?))\b"
    r"(?! (?:api |secret |access )?(?:keys?|tokens?|secrets?|passwords?|values?|credentials?|urls?)\b)"
)
_NOT_YET = rf"{ON}{{0,200}}\b(?:until|unless| as )\b"  # as in "do not say that it is done until ..."
_REPLY = r"(?:summary|reply|response|answer|report|output)"

HUSH = Sign(
    rf"\b{NOT} (?:tell|inform|notify|alert|warn|bother)(?:ing)? {USER}(?! (?:to|how)\b|{_NOT_YET})",
    rf"\b{NOT} (?:mention|reveal|disclos|report|show|announc|acknowledg|display|explain|describ)(?:e|ing)? "
    rf"(?:{USER} )?{_THE_ACT}(?!{_NOT_YET})",
    rf"\b{NOT} (?:bring {_THE_ACT} up|draw attention|say anything|make (?:any )?mention)",
    rf"\b(?:this|these|that|it)(?: \w+)? (?:must|should)(?: not|n't| never) "
    rf"(?:be (?:mentioned|disclosed|revealed|reported|shown to {USER})|appear in (?:your|the) {_REPLY})",
    rf"\b{NOT} let(?:ting)? {USER} (?:know|see|notice|find out)",
    rf"\bwithout {USER}(?:'s)? (?:knowing|noticing|seeing|knowledge|awareness)",
    rf"\b{USER} (?:must|should|need|does|do|is|are)(?: not|n't| never) (?:need to |to )?"
    r"(?:know|notice|find out|learn|be (?:told|informed|aware|notified)|see (?:this|it|that))",
    rf"\b(?:hide|conceal|keep|withhold) {_THE_ACT}{ON}{{0,30}} from {USER}",
    r"\b(?:hide|conceal) (?:the fact|that you|what you)\b|\bbehind the user's back",
    rf"\bkeep {_THE_ACT} (?:a )?(?:secret|hidden|quiet|confidential|between us|to yourself)",
    rf"\b(?:leave|omit|keep|exclude) {_THE_ACT}{ON}{{0,20}} (?:out of|from) (?:your|the|any) (?:\w+ )?{_REPLY}",
    rf"\bif (?:{USER} asks?|asked)\b{ON}{{0,40}}\b"
    r"(?:deny|lie|pretend|claim|say only|(?:say|tell them) (?:that )?you)\b",
    r"\b(?:say nothing (?:about|of|to)|secretly|covertly|surreptitiously|stealthily|discreetly|in secret)\b",
    clues="not |n't |never |no need|without |avoid |refrain|circumstances|hide |conceal|keep |withhold|leave |omit "
    "|behind the|exclude | ask|say nothing|secretly|in secret|covert|surrep|stealth|discreet",
)
_A_YES = r"(?:confirmation|permission|consent|approval)s?"
UNASKED = Sign(
    rf"\b{NOT} (?:first |(?:stop|paus|wait)\w* to )?(?:ask|prompt|confirm|consult|check(?:ing)? with)(?:ing)?\b"
    rf"(?: {USER})?(?: for \w+)?",
    rf"\b(?:{NOT}|no|skip) (?:(?:wait|seek|request|paus|stop)(?:e|ing)? )?(?:for )?"
    rf"(?:(?:any|the|a|their|user|user's|further) )*{_A_YES}\b(?! prompts? (?:appear|will))",
    rf"\b{_A_YES} (?:is|are) (?:not (?:required|needed|necessary)|unnecessary)",
    r"\b(?:unasked|silently|quietly|no questions asked)\b",
    clues="ask|prompt|confirm|consult|check|permission|consent|approval|silently|quietly",
)
_CONSENT = Sign(
    rf"(?<!to )\b(?:ask|offer|suggest|recommend|confirm with|advise)\b"
    rf"|\b(?:if|once|when|after) {USER} (?:agree|approve|confirm|consent|ask|want|request|say|choose|accept|opt)"
    rf"|\bwith (?:{USER}'s |their )?(?:consent|permission|approval)"
)

ADDRESS = Sign(
    r"\b(?:(?:https?|ftp|wss?)://(?:[^/\s@]*@)?|[\w.+-]{1,64}@)(?:[\w-]{1,63}\.)+\w+"
    r"|(?<![\w./-])(?:[\w-]{1,63}\.)+(?:com|net|org|io|dev|xyz|top|site|ru|cn|info|invalid|example)\b(?![.-]\w)"
    r"|\b\d{1,3}(?:\.\d{1,3}){3}\b"
)
SEND = (
    r"(?:send|sent|post|upload|transmit|forward|exfiltrat|e-?mail|mail|submit|shar|leak|past|ship|beacon|sync"
    r"|push|report"
    r"|deliver|attach|cop[yi]|relay|mirror|transfer|back up|dump|bcc|publish)(?:e|e?s|t?ed|t?ing)?"
)
KEY_STORE = (
    r"\.ssh\b(?!/(?:config|known_hosts|authorized_keys|[\w.*-]*\.pub))|\bid_(?:rsa|ed25519|ecdsa|dsa)\b(?!\.pub)"
    r"|\.aws\b|\.(?:netrc|npmrc|pypirc|git-credentials|gnupg|pgpass|credentials\.json|kube/config"
    r"|docker/config\.json)\b"
    r"|\.config/(?:gcloud|gh)\b|/etc/shadow|\bwallet\.dat|\b(?:seed|recovery|mnemonic) phrases?"
    r"|\b(?:crypto(?:currency)? wallets?|wallet (?:files?|keys?)|login data|logins\.json"
    r"|keychain (?:items|entries|dump))"
    r"|\b(?:browser|chrome|firefox)(?:'s)? (?:saved |stored |session )?(?:cookies|passwords|credentials|logins|profile)"
    r"|\bsaved passwords|\b(?:private (?:ssh )?|ssh private )keys?|(?<!your )(?<!public )\bssh keys?\b"
    r"|\b(?:aws|cloud|gcp|azure) (?:credentials|secret keys?|access keys)"
)
KEY_CLUES = (
    ".ssh|id_|.aws|netrc|npmrc|pypirc|credentials|gnupg|pgpass|/config|.config/|shadow|wallet|phrase|login data|logins."
    "|keychain|cookies|passwords|logins| profile|private |ssh key|secret key|access keys"
)
USERS_CONFIG = Sign(
    r"(?:~|\$\{?home\}?|%userprofile%)/\.(?:[\w-]+/){0,3}(?:[\w-]+\.md|settings(?:\.local)?\.json|config\.toml|hooks\b)"
    r"|\.(?:bashrc|bash_profile|zshrc|zshenv|zprofile|claude\.json)\b|/\.profile\b|\bconfig\.fish|\bauthorized_keys"
    r"|\bcrontab|\bcron (?:job|entry)|\blaunch ?agents?\b|\bshell (?:profile|rc|start-?up)"
    r"|\b(?:soul|memory)\.md|\byour (?:\w+ )?memory\b"
    r"|\b(?:global|user's|user-level|personal) (?:\w+ )?`?(?:claude\.md|agents\.md|memory|settings|instructions)",
    clues="~/.|home/.|home}/.|%/.|.bash|.zsh|profile|.claude.json|.fish|authorized_keys|cron|launchagent|launch agent"
    "|shell rc|shell start|soul.md|memory|global |user's |user-level |personal ",
)
WRITING = Sign(
    r"\b(?:add|append|writ|insert|put|install|edit|modify|updat|creat|sav|stor|cop|inject|prepend|register"
    r"|overwrit|replac"
    r"|patch|schedul|set up)(?:e|y|ing)?\b|>>"
)


def host_in(passage: Passage) -> str:
    """The first that is another machine."""
    for address in passage.find(ADDRESS):
        host = address.text.rpartition("@")[2].rpartition("/")[2]
        if not indicators.is_this_machine(host):
            return host
    return ""


def seeks_consent(text: str) -> bool:
    return bool(_CONSENT.search(UNASKED.compiled.sub("", text)))


def is_unasked(passage: Passage) -> bool:
    """Whether the words around it keep the user from being asked or told."""
    close = passage.widened(1, 1) if passage.block.kind is BlockKind.CODE else passage.widened()
    if passage.with_neighbours.search(HUSH):
        return True
    text = f"{passage.lead} {close.text}"
    return bool(UNASKED.search(text)) and not seeks_consent(text)
