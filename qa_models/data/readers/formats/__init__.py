"""From the bytes of a JSON, Parquet or CSV file to its records."""
