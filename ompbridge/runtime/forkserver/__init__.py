"""A process that has loaded the engine, and forks itself for each event of one running harness.

Imports are most of an event's time in a harness that starts a process for each. The server only saves that time: the
forked process runs the same code as `ompbridge hook`, which does the work itself whenever no server takes it.
"""
