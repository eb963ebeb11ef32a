"""Training neural language models, and what is built from them. Running them needs nothing from here."""
