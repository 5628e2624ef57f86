"""Run, check and trace an Ascend C kernel from its own source, on a CPU model of the API. Start at `runner.Runner`."""
