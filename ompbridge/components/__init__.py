"""Which skills, commands, agents, servers and programs load in a harness."""
