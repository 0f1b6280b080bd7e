"""What outlasts a run: each scene's saved state, its history, and on request its paths.

A `Recorder` cuts steps into `Slice`s of capture time, a `Ledger` adds each to the tables once, and
`History` answers questions. SQLite and PostgreSQL share all of it but `database`.
"""
