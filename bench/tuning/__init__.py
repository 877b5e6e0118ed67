"""Fits the planner's cost model to this processor, and measures how well it chooses."""
