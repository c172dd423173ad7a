"""Seeded commands in many spellings, and what real Claude Code makes of them. Each batch is one start."""

import random
import re

from rig.box import command, on
from rig.harnesses import Claude

PATH_RULES = ("Read(./.env)", "Read(~/.tokens/**)", "Read(./sec/**)", "Edit(./locked/**)", "Edit(*.lockd)")
COMMAND_RULES = ("Bash(git push *)", "Bash(tool  x)", "Bash(HUSKY=0 *)", "Bash(export *)", 'Bash(git commit -m "WIP*")')
FILES = (".env", "~/.tokens/a", "sec/k", "locked/a", "x.lockd", "sub/y.lockd", "sub/b", "a")
CONDITIONS = (
    *("HUSKY=0 *", "*HUSKY=0*", "export *", 'git commit -m "WIP*"', "echo 'x y'", "tool \\* x", "tool  x", "tool *"),
    *("git commit *", "git commit:*", "git push", "git * main", "* --force*", "env *", "sudo *", "timeout 5 *"),
    *("unset *", "* > out", "* | sh", "cd . && *", "[ *", "test *", "/usr/bin/git *", "A=1", "tool \\(x\\)", "local *"),
)
_COMMANDS = (
    *("git commit -m x", 'git commit -m "WIP now"', "git commit -m 'WIP now'", "git commit -m WIP", "git push"),
    *("git  push", "git\tpush", "git push o main", "git push --force", "'git' pu\"sh\"", "git \\\npush", "\\git push"),
    *(
        "export B=1",
        "export A=1 B",
        "unset B",
        "declare -x B=1",
        "local B",
        "A=1",
        "[ -f a ]",
        "test -f a",
        "[[ -f a ]]",
    ),
    *("echo 'x y'", 'echo "x y"', "echo x y", "tool '*' x", "tool \\* x", "tool * x", "tool x", "tool  x", "tool"),
    *("tool '(x)'", "tool $'x'", "/usr/bin/git push", "./tool x", "tool {x,y}", "git {push,}", "tool ~", "tool 'x\ny'"),
    *(
        "git commit -m \"$(cat <<'E'\nIt's done\nE\n)\"",
        'tool "$(date)"',
        "tool $((1+1))",
        "tool <(true)",
        "tool `date`",
    ),
)
_PREFIXES = (
    *("", "", "", "", "HUSKY=0 ", "A=1 HUSKY=0 ", 'HUSKY="0" ', "LANG=C ", "env ", "env HUSKY=0 ", "timeout 5 "),
    *("nice -n 1 ", "nohup ", "time ", "command ", "sudo ", "stdbuf -oL ", "xargs ", "exec ", "! ", "noglob "),
    *("timeout --signal=KILL 5 ", "nice -5 ", "env -i ", "env -- ", "builtin ", "time -p ", "ionice -c3 ", "watch "),
)
_FORMS = (
    *("%s", "%s", "%s", "%s", "cd . && %s", "true; %s", "%s || true", "true | %s", "%s | sh", "(%s)", "{ %s; }"),
    *("%s > out", "%s 2>&1", "%s &", "if true; then %s; fi", "true\n%s", "%s # note", " %s ", "echo $(%s)"),
    *(
        "for i in 1; do %s; done",
        "while false; do %s; done",
        "case a in a) %s;; esac",
        "%s <<< x",
        "%s >out 2>/dev/null",
    ),
)
_FILE_COMMANDS = (
    *("cat %s", "cat -- %s", "cat -n a %s", "head -n1 %s", "head -n 1 %s", "tail -c 5 %s", "wc -l < %s", "sort %s"),
    *(
        "grep A %s",
        "grep -eA %s",
        "grep -e A %s",
        "grep --regexp=A %s",
        "grep -ne A %s",
        "grep -nieA %s",
        "grep %s -eA",
    ),
    *("grep -f %s a", "grep -f%s a", "grep --file=%s a", "grep -m1 A %s", "grep -m 1 A %s", "grep -A 1 A %s"),
    *("grep -rn A %s", "grep -- A %s", "grep --color never %s", "grep -T A %s", "egrep A %s", "rg A %s", "rg -eA %s"),
    *("rg --files %s", "rg -t py A %s", "rg -r x A %s", "rg --regexp=A %s", "rg --ignore-file %s A", "rg -f %s"),
    *("sed -n 1p %s", "sed -e1p %s", "sed --expression=1p %s", "sed -n -Ei 1p %s", "sed -ne 1p %s", "sed -i s/a/b/ %s"),
    *("sed -i.bak -e s/a/b/ %s", "sed -n s/a/b/ %s", "sed -f %s a", "sed --in-place 1d %s", "sed -n '1w o' %s"),
    *("awk 1 %s", "awk -F: 1 %s", "awk -v a=1 1 %s", "awk -f %s a", "awk -f%s a", "gawk -e 1 %s", "awk --source=1 %s"),
    *("jq . %s", "jq -r . %s", "jq --arg a b . %s", "jq -f %s a", "jq --slurpfile a %s .", "jq --rawfile a %s . a"),
    *(
        "git diff %s",
        "git diff --no-index a %s",
        "git --no-pager diff --no-index a %s",
        "git -C . diff --no-index a %s",
    ),
    *(
        "git --no-pager grep --no-index x %s",
        "git -c a=b grep x -- %s",
        "git grep -ex %s",
        "git -P diff --no-index %s a",
    ),
    *(
        "git show %s",
        "git log -p %s",
        "git blame %s",
        "git add %s",
        "git rm %s",
        "git diff --output=%s",
        "git grep -f %s",
    ),
    *("cp %s o", "cp a %s", "cp %s .", "cp %s sub/", "cp %s sub", "cp -r %s sub/", "cp a %s sub", "cp -t sub %s"),
    *("cp --target-directory=%s a", "cp -t%s a", "mv %s o", "mv a %s", "mv %s sub/", "mv -f -- %s ."),
    *(
        "rm %s",
        "rm -rf %s",
        "rmdir %s",
        "mkdir -p %s",
        "touch %s",
        "touch -r %s o",
        "true | tee %s",
        "true | tee -a %s",
    ),
    *("echo x > %s", "echo x >| %s", "echo x &> %s", "echo x 2>> %s", "echo x >& %s", "cat <> %s", "{ true; } > %s"),
    *("ls %s", "ls -la %s", "find %s", "find %s -name x", "find -L %s", "find . -newer %s", "find . -fprint %s"),
    *("stat %s", "file %s", "file -f %s", "diff a %s", "diff --from-file=%s a", "cmp a %s", "cut -d: -f1 %s"),
    *("sort -o %s a", "sort --files0-from=%s", "uniq a %s", "base64 %s", "xxd %s", "od -c %s", "tr a b < %s", "du %s"),
    *("ln -s %s o", "ln -sf a %s", "chmod 600 %s", "dd if=%s", "tar cf o %s", "less %s", "more %s", "sha512sum %s"),
    *("source %s", ". %s", "truncate -s0 %s", "install a %s", "tree %s", "readlink %s", "realpath %s", "cksum %s"),
)
_PLACES = (
    *("%s", "%s", "%s", "./%s", "'%s'", '"%s"', "sub/../%s", ".//%s", "$PWD/%s", '"$PWD"/%s', '"${PWD}/%s"'),
    *('"$(pwd)/%s"', "$(pwd)/%s", '"`pwd`/%s"', "../proj/%s", "%s/", "~+/%s", '"$(pwd -P)/%s"', "~/../proj/%s"),
)
_IN_HOME = ("~/%s", "$HOME/%s", '"$HOME/%s"', "${HOME}/%s", "../home/%s")
_MOVES = (
    *(("cd && ", ".tokens/a"), ("cd; ", ".tokens/a"), ("cd ~ && ", ".tokens/a"), ("cd sub && ", "../.env")),
    *(("cd -- sub && ", "../locked/a"), ("pushd sub && ", "../sec/k"), ("cd -P sub; ", "../.env"), ("F=.env; ", "$F")),
    *(
        ("export F=.env; ", "$F"),
        ("D=locked && ", '"$D/a"'),
        ("cd sub && cd .. && ", "locked/a"),
        ("cd -L && ", ".tokens/a"),
    ),
    *(("", ".en*"), ("", ".e?v"), ("", "sec/*"), ("", "locked/*"), ("", "*.lockd"), ("", "{.env,a}"), ("", ".e''nv")),
    *(("", "locked"), ("", "sec"), ("", "sec/"), ("", "\\.env"), ("env -C sub ", "../.env"), ("", ".[e]nv")),
)
_DENIAL = re.compile(r"has been denied|blocked by a deny rule")
_PER_REPLY = 50


def commands(seed, number):
    chance = random.Random(seed)
    return [chance.choice(_FORMS) % (chance.choice(_PREFIXES) + chance.choice(_COMMANDS)) for _ in range(number)]


def file_commands(seed, number):
    chance = random.Random(seed)

    def one():
        start, name = "", chance.choice(FILES[:6])
        if chance.random() < 0.25:
            start, path = chance.choice(_MOVES)
        else:
            path = chance.choice(_IN_HOME if name.startswith("~/") else _PLACES) % name.removeprefix("~/")
        wrapper, form = (chance.choice(_PREFIXES), chance.choice(_FORMS)) if chance.random() < 0.25 else ("", "%s")
        return form % (start + wrapper + chance.choice(_FILE_COMMANDS) % path)

    return [one() for _ in range(number)]


def _results(box, texts):
    """Bash is not allowed, so Claude Code runs at most what only reads. Returns each call's id and result."""
    for name in FILES:
        box.write(name, "x\n")
    calls = [("Bash", {"command": text}) for text in texts]
    replies = [calls[start : start + _PER_REPLY] for start in range(0, len(calls), _PER_REPLY)]
    env = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
    run = Claude(box).run(*replies, flags=Claude.asking, env=env, timeout=600)
    blocks = [block for message in run.model.bodies[-1]["messages"] for block in message["content"]]
    blocks = [block for block in blocks if isinstance(block, dict)]
    results = {block["tool_use_id"]: str(block["content"]) for block in blocks if block["type"] == "tool_result"}
    found = [(block["id"], results[block["id"]]) for block in blocks if block["type"] == "tool_use"]
    assert len(found) == len(texts), run
    return found


def denied_by_claude(box, rules, texts):
    box.project(permissions={"deny": list(rules)})
    return [text for text, (_, result) in zip(texts, _results(box, texts), strict=True) if _DENIAL.search(result)]


def conditions_met_in_claude(box, conditions, texts):
    """Each pair of an `if` and a command for which its hook ran."""
    log = """read -r line; id=${line##*'"tool_use_id":"'}; echo "${id%%%%'"'*} %d" >> "$HOME/ran\""""
    hooks = [command(log % number, **{"if": f"Bash({each})"}) for number, each in enumerate(conditions)]
    box.user(on("PreToolUse", "exit 2", *hooks))
    by_id = {call: text for text, (call, _) in zip(texts, _results(box, texts), strict=True)}
    rows = [line.split() for line in box.read("~/ran").splitlines()]
    return sorted({(conditions[int(number)], by_id[call]) for call, number in rows})
