"""What every step needs: fingerprints, jobs, launchers, logs and the work directory."""
