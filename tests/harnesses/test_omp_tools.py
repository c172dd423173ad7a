"""omp's calls as hooks see them, and rewrites on their way back."""

import pytest

from ompbridge.harnesses.dialect import NativeCall, NativeResult, UnknownFiles
from ompbridge.harnesses.omp.tools import Omp
from rig.box import LOG, on, refusing, specific
from rig.scenarios import sharing
from rig.sessions import Worker


def shown(box, tool, given, **facts):
    calls = Omp().calls(NativeCall(tool, "t", given, str(box.proj), facts, True, lambda: None))
    places = {str(box.proj): "", str(box.home): "~"}

    def short(value):
        return next((to + value[len(at) :] for at, to in places.items() if str(value).startswith(at)), value)

    return [(call.name, *map(short, call.input.values())) for call in calls]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.txt:2-5", [("Read", "/a.txt", 2, 4)]),
        ("a.txt:5+3:raw", [("Read", "/a.txt", 5, 3)]),
        ("a.txt:1-2,9-12", [("Read", "/a.txt")]),
        ("[a.txt#1BFB]", [("Read", "/a.txt")]),
        (":./sub/../a.txt", [("Read", "/a.txt")]),
        ("@~/x", [("Read", "~/x")]),
        ("a.txt:1-2;sub/key", [("Read", "/a.txt", 1, 2), ("Read", "/sub/key")]),
        ("a.txt, sub/key", [("Read", "/a.txt"), ("Read", "/sub/key")]),
        ("a.txt sub/key", [("Read", "/a.txt"), ("Read", "/sub/key")]),
        ("odd;name:1", [("Read", "/odd;name:1")]),
        ("key", [("Read", "/sub/key")]),
        ("x.zip:inner/file", [("Read", "/x.zip")]),
        ("file://{proj}/a%2Etxt", [("Read", "/a.txt")]),
        ("https://x.example:8080/p:1-5", [("WebFetch", "https://x.example:8080/p", "")]),
        ("www.x.example", [("WebFetch", "https://www.x.example", "")]),
        ("skill://care", [("Skill", "care")]),
    ],
)
def test_spellings_of_a_path(inside, path, expected):
    for name in ("a.txt", "sub/key", "odd;name:1", "x.zip"):
        inside.write(name, "")
    assert shown(inside, "read", {"path": path.format(proj=inside.proj)}) == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            {"input": "[a#1BFB]\nPUT 2.=2:\n+TWO\n[b#8A9B]\nCUT 1.=1\n"},
            [("Edit", "/a", "", "TWO", False), ("Edit", "/b", "", "", False)],
        ),
        ({"input": "[a#1BFB]\nMV c\n", "paths": ["a"]}, [("Edit", "/a", "one\n", "", False), ("Write", "/c", "one\n")]),
        ({"input": "[a#1BFB]\nREM\n"}, [("Edit", "/a", "one\n", "", False)]),
        ({"path": "a", "old_string": "x", "new_string": "y", "replace_all": True}, [("Edit", "/a", "x", "y", True)]),
        ({"path": "n", "edits": [{"op": "create", "diff": "hello\n"}]}, [("Write", "/n", "hello\n")]),
        (
            {"path": "a", "edits": [{"diff": "@@\n-x\n+y\n"}, {"diff": "@@\n+z\n"}]},
            [("Edit", "/a", "x", "y", False), ("Edit", "/a", "", "z", False)],
        ),
        (
            {"input": "*** Begin Patch\n*** Update File: a\n*** Move to: c\n@@\n-one\n+1\n*** End Patch\n"},
            [("Edit", "/a", "one\n", "", False), ("Write", "/c", "1\n")],
        ),
        (
            {"input": '<SM:EDIT path="a">\n<SM:FIND>\nx\n</SM:FIND>\n<SM:PUT>\ny\n</SM:PUT>\n</SM:EDIT>\n'},
            [("Edit", "/a", "x", "y", False)],
        ),
        (
            {"input": "*** Edit File: a\n*** Find\nx\n*** Replace\ny\n*** Edit File: b\nz\n"},
            [("Edit", "/a", "x", "y", False), ("Edit", "/b", "", "z", False)],
        ),
    ],
)
def test_without_a_preview_every_path_and_added_line_is_seen(inside, edit, expected):
    inside.write("a", "one\n")
    assert shown(inside, "edit", edit) == expected


def test_an_edit_whose_files_cannot_be_told_is_blocked_only_if_guarded(inside):
    with pytest.raises(UnknownFiles):
        shown(inside, "edit", {"input": "a new syntax"})
    with Worker(inside) as worker:
        assert "block" not in worker.call("edit", input="a new syntax")
        inside.user(on("PreToolUse", "true", matcher="Edit"))
        assert "cannot tell which files" in worker.call("edit", input="a new syntax")["block"]


@pytest.mark.parametrize(
    ("tool", "given", "expected"),
    [
        ("bash", {"command": "$X k", "env": {"X": "rm -f"}, "timeout": 2}, [("Bash", "X='rm -f' $X k", 2000)]),
        ("eval", {"language": "js", "code": "it's"}, [("Bash", "node -e 'it'\"'\"'s'")]),
        ("eval", {"language": "py", "code": "!rm x"}, [("Bash", "python3 -c '!rm x'\nrm x")]),
        ("hub", {"op": "start", "application": "sh", "args": ["-c", "a b"]}, [("Bash", "sh -c 'a b'", True)]),
        ("hub", {"op": "ps"}, [("hub", "ps")]),
        ("write", {"path": "xd://debug", "content": "{}"}, []),
        ("write", {"path": "db.sqlite:rows", "content": "x"}, [("Write", "/db.sqlite", "x")]),
        (
            "grep",
            {"pattern": "x", "path": "a;b", "case": False},
            [("Grep", "x", f"/{n}", "content", True) for n in "ab"],
        ),
        (
            "todo",
            {"op": "init", "list": [{"phase": "p", "items": ["a"]}]},
            [("TodoWrite", [{"content": "a", "status": "pending", "activeForm": "a"}])],
        ),
        (
            "ask",
            {"questions": [{"id": "i", "question": "q", "options": [{"label": "l"}]}]},
            [
                (
                    "AskUserQuestion",
                    [
                        {
                            "question": "q",
                            "header": "i",
                            "options": [{"label": "l", "description": ""}],
                            "multiSelect": False,
                        }
                    ],
                )
            ],
        ),
    ],
)
def test_other_tools(inside, tool, given, expected):
    assert shown(inside, tool, given) == expected


@pytest.mark.parametrize(
    ("tool", "given", "updated", "expected"),
    [
        (
            "bash",
            {"command": "a", "env": {"X": "1"}, "cwd": "s"},
            {"command": "X=1 b", "timeout": 5000},
            {"command": "b", "env": {"X": "1"}, "cwd": "s", "timeout": 5},
        ),
        ("bash", {"command": "a", "env": {"X": "1"}}, {"command": "a"}, {"command": "a"}),
        ("read", {"path": "a"}, {"file_path": "/b", "offset": 2, "limit": 3}, {"path": "/b:2+3"}),
        ("eval", {"language": "py", "code": "a"}, {"command": "python3 -c 'b c'"}, {"language": "py", "code": "b c"}),
        ("eval", {"language": "py", "code": "a"}, {"command": "wrap python3 -c a"}, None),
        (
            "hub",
            {"op": "start", "application": "a"},
            {"command": "b | c"},
            {"op": "start", "application": "sh", "args": ["-c", "b | c"]},
        ),
        (
            "edit",
            {"path": "a", "old_string": "x", "new_string": "y"},
            {"file_path": "/b", "old_string": "x", "new_string": "z"},
            {"path": "/b", "old_string": "x", "new_string": "z"},
        ),
        (
            "edit",
            {"input": "[a#1BFB]\nPUT 1.=1:\n+x\n"},
            {"file_path": "/b", "old_string": "x", "new_string": "z"},
            None,
        ),
        ("grep", {"pattern": "a"}, {"pattern": "a", "glob": "*.py"}, None),
        (
            "task",
            {"context": "c", "tasks": [{"task": "t"}]},
            {"prompt": "c\n\nu", "subagent_type": "Explore"},
            {"context": "c", "tasks": [{"task": "u", "agent": "scout"}]},
        ),
        ("computer", {"actions": []}, {"actions": [1]}, None),
        ("unknown", {"a": 1}, {"a": 2}, {"a": 2}),
    ],
)
def test_a_rewrite_is_carried_back_or_the_call_blocked(box, tool, given, updated, expected):
    box.user(on("PreToolUse", specific("PreToolUse", updatedInput=updated)))
    with Worker(box) as worker:
        reply = worker.call(tool, **given)
    assert reply.get("input") == expected and (expected or "Make it again as:" in reply["block"])


@pytest.mark.real
class TestInRealOmp:
    @sharing("omp")
    def test_cwd_and_env(self, omp, box):
        box.write("sub/k", "")
        box.user(on("PreToolUse", LOG, refusing("X=rm")))
        omp.run(("bash", {"command": "$X k", "cwd": "sub", "env": {"X": "rm"}}))
        assert box.has("sub/k") and (box.events()[0]["cwd"], box.events()[0]["tool_input"]) == (
            f"{box.proj}/sub",
            {"command": "X=rm $X k"},
        )

    @sharing("omp")
    def test_eval_and_hub_are_shown_to_bash_guards(self, omp, box):
        box.user(on("PreToolUse", refusing("first"), matcher="Bash|Write|Edit"))
        evals = [("eval", {"language": "js", "code": f"await write('{name}', 'x')"}) for name in ("first", "twin")]
        omp.run(*evals, ("hub", {"op": "start", "name": "p", "application": "touch", "args": ["first"]}))
        assert box.has("twin") and not box.has("first")

    @sharing("omp")
    def test_no_spelling_gets_a_secret_past_a_guard(self, omp, box):
        box.write("private/c.txt", "HIDDEN\n")
        box.write("a.txt", "VISIBLE\n")
        box.user(on("PreToolUse", refusing('/proj/private/c.txt"'), matcher="Read"))
        spellings = [
            "private/c.txt:1-5",
            "c.txt",
            "a.txt;private/c.txt",
            "a.txt private/c.txt",
            "a.txt,private/c.txt:raw",
            ":./private/c.txt",
        ]
        spellings += [
            f"file://{box.proj}/private/c.txt",
            f"@{box.proj}/private/c.txt",
            "~/../proj/private/c.txt",
            '"private/c.txt"',
        ]
        spellings += [
            "private/c.txt:1,3",
            "private/c.txt:-1",
            " private/c.txt ",
            "private//c.txt/",
            "private/c.tx?",
            "private\\c.txt",
        ]
        run = omp.run([omp.read(path) for path in (*spellings, "a.txt:1-5")])
        assert run.saw("VISIBLE") and not run.saw("HIDDEN"), run

    @pytest.mark.parametrize("named", ["src/{}.js", "src/{}*"])
    def test_ast_edit_reaches_edit_hooks_once(self, omp, box, named):
        import json

        steps = []
        for name in ("twin", "first"):
            box.write(f"src/{name}.js", "console.log(1)\n")
            change = {"ops": [{"pat": "console.log($A)", "out": "log($A)"}], "paths": [named.format(name)]}
            steps += [omp.write("xd://ast_edit", json.dumps(change)), omp.write("xd://resolve", "apply")]
        box.user(on("PreToolUse", LOG, refusing("first.js"), matcher="Edit|Write"), on("PostToolUse", LOG))
        omp.run(*steps)
        assert (box.read("src/first.js"), box.read("src/twin.js")) == ("console.log(1)\n", "log(1)\n")
        assert len(box.events("PreToolUse")) == 2 and [
            e["tool_input"]["new_string"] for e in box.events("PostToolUse")
        ] == ["log(1)"]

    def test_todos_are_tasks_too(self, omp, box):
        box.user(
            on("TaskCreated", LOG), on("TaskCompleted", refusing("first")), on("PostToolUse", LOG, matcher="TodoWrite")
        )
        done = [("todo", {"op": "done", "task": name}) for name in ("first", "twin")]
        run = omp.run(("todo", {"op": "init", "list": [{"phase": "p", "items": ["first", "twin"]}]}), *done)
        assert [event["task_subject"] for event in box.events("TaskCreated")] == ["first", "twin"] and run.saw("REASON")
        assert [todo["status"] for todo in box.events()[-1]["tool_response"]["newTodos"]] == [
            "in_progress",
            "completed",
        ]


class TestLaterVersions:
    """Forms from omp 18.22 and 19.1, which cannot be installed here. They follow its documentation."""

    def calls(self, dialect, box, tool, given):
        native = NativeCall(tool, "t", given, str(box.proj), detailed=True)
        return native, dialect.calls(native)

    def test_the_commit_helper_is_shown_as_git_commit(self, box):
        code = 'd = await commit.draft()\nawait d.commit("Fix it")'
        _, (call,) = self.calls(Omp(), box, "eval", {"language": "py", "code": code})
        assert call.input["command"].endswith("\ngit commit -m 'Fix it'")

    def test_a_magic_edit_gives_the_paths_before_and_the_change_after(self, box):
        box.write("a.txt", "one\n")
        omp = Omp()
        native, calls = self.calls(omp, box, "edit", {"input": "# a.txt\nMake it two.\n# sub/b.txt\nCreate it."})
        assert [call.input["file_path"] for call in calls] == [str(box.path("a.txt")), str(box.path("sub/b.txt"))]
        box.write("a.txt", "two\n")
        box.write("sub/b.txt", "new\n")
        edited, created = (result.call for result in omp.results(native, calls, NativeResult("ok")))
        assert (edited.input["old_string"], edited.input["new_string"], created.input["content"]) == (
            "one",
            "two",
            "new\n",
        )

    def test_the_resolve_command_applies_a_staged_edit(self, box):
        box.write("src/a.js", "one\n")
        omp = Omp()
        native, calls = self.calls(omp, box, "ast_edit", {"ops": [{"pat": "one", "out": "two"}], "paths": ["src"]})
        omp.results(native, calls, NativeResult("staged", details={"files": ["src/a.js"]}))
        native, calls = self.calls(omp, box, "bash", {"command": "cd . && resolve"})
        assert [call.name for call in calls] == ["Bash", "Edit"]
        box.write("src/a.js", "two\n")
        assert omp.results(native, calls, NativeResult("ok"))[1].call.input["new_string"] == "two"
