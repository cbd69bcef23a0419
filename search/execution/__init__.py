"""Running trials with Ray Tune: workers, their failures, and interruptions."""
