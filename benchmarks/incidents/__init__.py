"""The accuracy and the speed of `diagnose`."""
