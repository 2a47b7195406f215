-- How does one device do under each driver?
-- For cases that ran under at least two drivers of one backend, each with its best variant, in
-- version order. `relative` is the share of the best driver. The widest gaps come first.
-- heading: vendor model backend benchmark params source revision
WITH drivers AS (
    SELECT *, concat_ws(' ', driver_name, driver_version) AS driver
    FROM best
    WHERE driver_name IS NOT NULL OR driver_version IS NOT NULL
    QUALIFY row_number() OVER (
        PARTITION BY task, hardware, backend, driver, namesake ORDER BY score DESC, setup
    ) = 1
),
rated AS (
    SELECT *, score / nullif(max(score) OVER rivals, 0) AS relative,
        min(score) OVER rivals / nullif(max(score) OVER rivals, 0) AS lowest,
        min(driver) OVER rivals < max(driver) OVER rivals AS contested
    FROM drivers
    WINDOW rivals AS (PARTITION BY task, hardware, backend)
)
SELECT vendor, model, backend, benchmark, params, driver_name, driver_version, value, unit,
    relative, variant, source, revision, runs, ci_low, ci_high
FROM rated
WHERE contested
ORDER BY lowest, task, hardware, backend, driver_name,
    try_cast(regexp_extract(driver_version, '([0-9]+)', 1) AS BIGINT),
    try_cast(regexp_extract(driver_version, '[0-9]+[.]([0-9]+)', 1) AS BIGINT),
    try_cast(regexp_extract(driver_version, '[0-9]+[.][0-9]+[.]([0-9]+)', 1) AS BIGINT),
    try_cast(regexp_extract(driver_version, '(?:[0-9]+[.]){3}([0-9]+)', 1) AS BIGINT),
    driver_version, score DESC
