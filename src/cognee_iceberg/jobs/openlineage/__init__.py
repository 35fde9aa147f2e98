"""OpenLineage events as jobs.

wire.py decodes events, and events.py masks each and makes it a part of a run. runs.py joins those
parts, lifecycle.py follows drops and renames, and summary.py says what the runs amount to.
merge.py drives them all.
"""
