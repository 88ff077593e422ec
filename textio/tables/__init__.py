"""Tables as people save them: separated values and workbooks."""
