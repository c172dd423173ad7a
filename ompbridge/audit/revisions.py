"""Audits of commits: a repository that is not cloned, and what a branch adds to an earlier commit."""

import os
from dataclasses import replace

from ompbridge.audit import surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.model import Finding, Report
from ompbridge.audit.scan import scan
from ompbridge.local.project import Project
from ompbridge.plugins import sources
from ompbridge.plugins.fetch import checkouts
from ompbridge.plugins.fetch.fetcher import Fetcher, error_context
from ompbridge.plugins.fetch.git import Commit
from ompbridge.plugins.sources import Source

# Files that decide whether another is a finding, such as a manifest.
_CONTEXT = (".json", ".md", ".mdc", ".toml", ".lock", ".gitignore")


def scan_remote(source: Source, fetcher: Fetcher, since: str) -> Report:
    with error_context(source.shown):
        commit = fetcher.commit(source)
        folder, submodules = checkouts.write(commit, fetcher)
        project = Project(folder, folder, folder, False)
        report = scan(project)
        findings = [*report.findings, *_unfetched(project, submodules)]
        report = replace(report, findings=findings, name=source.shown, commit=commit.id)
        return _without(report, fetcher.commit(sources.at_ref(source, since)), fetcher) if since else report


def _unfetched(project: Project, submodules: list[str]) -> list[Finding]:
    """Agents keep their files in folders whose names start with a dot."""
    collector = Collector(project)
    for path in submodules:
        if path.startswith("."):
            collector.add_unreadable(surfaces.ANY, f"{project.path}/{path}", "it is a submodule, which is not fetched")
    return collector.findings


def added_since(report: Report, ref: str, fetcher: Fetcher) -> Report:
    with error_context(report.project.path):
        return _without(report, checkouts.branch_point(report.project, ref, fetcher), fetcher)


def _without(report: Report, base: Commit, fetcher: Fetcher) -> Report:
    project = report.project
    involved = _files_of(report)
    folder, _ = checkouts.write(base, fetcher, lambda path: path in involved or path.endswith(_CONTEXT))
    earlier = scan(Project(folder + project.path.removeprefix(project.root), folder, folder, False))
    known = set(map(_identity, earlier.findings))
    added = [each for each in report.findings if _identity(each) not in known and ".git" not in each.file.split("/")]
    return replace(report, findings=added, since=base.id, plugins=[])


def _files_of(report: Report) -> set[str]:
    """A finding that has not changed needs no others in the earlier commit."""
    project = report.project
    paths = {os.path.join(project.path, finding.file) for finding in report.findings}
    for finding in report.findings:
        paths.update(finding.subject.executed.digests if finding.subject else ())
    return {os.path.relpath(path, project.root) for path in (*paths, *map(os.path.realpath, paths))}


def _identity(finding: Finding) -> object:
    return finding.rule, finding.file, finding.subject and finding.subject.item
