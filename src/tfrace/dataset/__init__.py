"""Many incidents as Parquet, and questions across them."""
