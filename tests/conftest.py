from hypothesis import settings

pytest_plugins = ["bench", "command_line"]

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")
