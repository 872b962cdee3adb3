"""Variants, their scores and tuning, and the leaderboard."""
