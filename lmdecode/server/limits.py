"""How much the server takes. Each is above real use, and docs/server.md lists them."""

UPLOAD_BYTES = 2_000_000_000
"""Three hours of a CD's sound, or a book of colour scans."""
CORRECTIONS_BYTES = 20_000_000
"""Of one request from the editor, which holds every line if a file of corrections is loaded."""
REQUESTS = 64
"""Those of programs that are being received, waiting or worked on."""
WAITING_UPLOADS = 20_000
KEYWORDS = 5_000
KEYWORD_CHARACTERS = 200
PROMPT_CHARACTERS = 10_000
IDLE_SECONDS = 60.0
"""A client that sends nothing for so long in the middle of a request loses its place."""
WYOMING_CONNECTIONS = 64
WYOMING_EVENT_BYTES = 8_000_000
"""Four minutes of sound at 16 kHz. Home Assistant sends it in chunks of a few milliseconds."""
WYOMING_SECONDS = 3600
STOPPING_SECONDS = 25
"""For the requests in hand to be answered after SIGTERM. Kubernetes kills a process after 30."""
