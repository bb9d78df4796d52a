debian postgresql pgbouncer
