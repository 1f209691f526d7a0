"""From an utterance to what a system reads."""
