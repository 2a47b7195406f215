-- How does the rate of work grow with threads or devices?
-- `speedup` is over one of them, and `efficiency` is that speed-up over their number.
-- heading: vendor model backend driver_name driver_version source benchmark
WITH counted AS (
    SELECT *, try_cast(coalesce(params['devices'], params['threads']) AS BIGINT) AS workers,
        list_sort(list_filter(
            map_entries(params), lambda entry: entry.key NOT IN ('devices', 'threads')
        )) AS rest
    FROM best
    WHERE benchmark IN ('scaling.strong', 'scaling.weak')
),
rated AS (
    SELECT *, score / nullif(max(score) FILTER (WHERE workers = 1) OVER (
        PARTITION BY setup, benchmark, revision, rest
    ), 0) AS speedup
    FROM counted
    WHERE workers > 0
)
SELECT vendor, model, backend, benchmark, params, workers, value, unit, speedup,
    speedup / workers AS efficiency, variant, driver_name, driver_version, source, revision, runs
FROM rated
ORDER BY model, setup, benchmark, revision, rest, workers
