"""Messages, checks of parameters, memory limits, locks and progress bars."""
