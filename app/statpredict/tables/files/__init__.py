"""Tables as people save them: CSV, Excel workbooks and Parquet."""
