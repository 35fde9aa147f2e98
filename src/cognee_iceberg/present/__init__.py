"""Answers as compact text, for terminals, pipes and agents. Catalog text is made plain here."""
