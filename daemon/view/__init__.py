"""What the page and the report show, as the API answers it.

live.py answers from a running engine, and report.py gathers the same for a replay. The parts:
summaries.py for the fleet, model_view.py and traces.py for one model, loop_view.py and
tuning_view.py for its loops, loop_ranking.py for all loops, and questions.py for what-if.
"""
