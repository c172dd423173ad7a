"""Which commands would run what is typed into them."""

import re

import pytest

from ompbridge.syntax.typed_input import PATTERNS, reader_in

OPEN = """
bash | /bin/sh -l | zsh -i | bash --norc --noprofile | bash -o pipefail | bash -s a b | sh - | bash /dev/stdin
cd src && bash | env A=1 timeout 5 bash | exec "$SHELL" | bash -c bash | bash -lc 'cd x; python3' | (sh) | bash 2>&1
python | python3.12 -q | python3 -i x.py | python -W ignore | python - | ipython | python -m code | python -m pdb x.py
uv run python | poetry run ipython | conda run -n base python | poetry shell | python manage.py shell | rails console
node | node -i | deno | bun repl | irb | php -a | psql | psql -h db -U me shop | mysql -u root -pe1 shop | sqlite3
sqlite3 a.db | redis-cli -h x | mongosh shop | ssh host | ssh -p 22 -t host bash | su | su - ann | sudo -i | sudo bash
script /dev/null | docker run -it ubuntu | docker run --rm -it ubuntu bash | docker exec -it web sh | docker attach web
docker compose exec db psql | kubectl exec -it pod -- /bin/bash | bash </dev/tty | cat ¦ bash
"""
CLOSED = """
bash x.sh | bash -c 'ls' | bash -e x.sh -s | sh -n x.sh | bash --version | bash -euo pipefail x.sh | bash </dev/null
echo ls ¦ bash | cat x.sh ¦ sh | cat <x.sh ¦ sh | bash <<<ls | python x.py -i | python -c 'print(1)' | python -m pytest
python3 -V | python -m pip install x | python <x.py | uv run python x.py | uv run pytest | npm run build | which bash
command -v python | echo bash | git commit -m python | node x.js | node -e 1 | node --test | node -v | deno run x.ts
perl -pi -e s/a/b/ x | ruby -v | php -S :80 | psql -c 'select 1' | psql -tAc x | psql -f x.sql | mysql -e x shop
sqlite3 a.db .tables | redis-cli get a | ssh host ls | ssh -N -L 1:a:2 host | ssh -T host true | su -c ls | sudo ls
find . ¦ xargs sh -c x | docker ps | docker run ubuntu bash | docker exec web ls | docker run -it ubuntu ls
docker compose up | docker compose exec db ls | kubectl get pods | python manage.py shell -c x | ls x.sh
"""


def commands(table):
    return [each.strip().replace("¦", "|") for each in re.split(r"[|\n]", table.strip())]


@pytest.mark.parametrize("command", commands(OPEN))
def test_a_program_that_waits_for_code_is_recognised_and_no_prefilter_passes_it(command):
    assert reader_in(command)
    assert any(re.search(pattern, re.sub("['\"]", "", command)) for pattern in PATTERNS)


@pytest.mark.parametrize("command", [*commands(CLOSED), "python3 - <<'E'\nprint(1)\nE", "cat <<E | sh\nls\nE"])
def test_a_program_that_has_its_code_is_not(command):
    assert reader_in(command) == ""


@pytest.mark.parametrize(
    "command", ["git status", "python3 tools/x.py", "sh x.sh", "node a.js", "docker ps", "ls a.sh"]
)
def test_everyday_commands_stay_on_the_short_path(command):
    assert not any(re.search(pattern, command) for pattern in PATTERNS)
