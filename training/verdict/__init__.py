"""Learning what `auto` ranks and decides by. `python -m training.verdict` runs it all."""
