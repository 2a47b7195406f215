-- How does one device do under each operating system?
-- For cases that ran under at least two systems through one backend, each with its best driver and
-- variant. `relative` is the share of the best system. Drivers differ too, so they are shown.
-- heading: vendor model backend source
WITH systems AS (
    SELECT * FROM best
    WHERE os_name IS NOT NULL
    QUALIFY row_number() OVER (
        PARTITION BY task, hardware, backend, os_name ORDER BY score DESC, setup
    ) = 1
)
SELECT vendor, model, backend, benchmark, params, os_name, value, unit,
    score / nullif(max(score) OVER rivals, 0) AS relative,
    driver_name, driver_version, variant, source, revision, runs
FROM systems
WINDOW rivals AS (PARTITION BY task, hardware, backend)
QUALIFY count(*) OVER rivals > 1
ORDER BY model, hardware, backend, task, score DESC, os_name
