"""Which samples are held out together: groups, times, copies and folds."""
