"""Any import that Python or JavaScript accepts counts."""

import pytest

from ompbridge.local.project import Project
from ompbridge.trust.executed import Tracer

PYTHON = [
    "import json, \\\n    helper",
    "from \\\n  helper import x",
    "from . import (\n    a,  # one (1)\n    helper as h,\n)",
    "if True: import helper",
    "try:\n    pass\nfinally: from helper import*",
    "\x0cimport helper",
    "from.import helper",
    "helper = __import__('helper')",
    "import importlib\nimportlib.import_module('helper')",
    'exec("""\nimport helper\n""")',
    "def f[T](a: T) -> $$: ...\nimport helper\n",
]
JAVASCRIPT = [
    "import /* why */ x from /* from where */ './helper.js'",
    "export * as all from\n  './helper'",
    "import './helper.js'",
    "const x = require( // one\n './helper')",
    "await import(`./helper.js`, { with: {} })",
    "import x = require('./helper')",
    "require('./\\x68elper')",
    "const a = <div className='x'>it's {1}</div>;\nrequire('./helper')",
]
SCRIPTS = [*((".py", each) for each in PYTHON), *((".js", each) for each in JAVASCRIPT)]


@pytest.mark.parametrize(("suffix", "text"), SCRIPTS)
def test_an_imported_file_is_in_the_approval(inside, suffix, text):
    files = [inside.write(f"g{suffix}", text), inside.write(f"helper{suffix}", "")]
    inside.write(f"other{suffix}", "")
    tracer = Tracer(Project.at(inside.proj))
    tracer.shell(f"{'python3' if suffix == '.py' else 'node'} g{suffix}")
    assert list(tracer.result.digests) == list(map(str, files))
