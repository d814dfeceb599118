"""The time and memory of each Python call, beside the fastest peer for the same job."""
