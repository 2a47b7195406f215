-- How near does each device come to its hardware's limit?
-- For cases whose limit can be derived, each with its best variant.
-- heading: vendor model backend driver_name driver_version source
SELECT vendor, model, backend, benchmark, params, value, peak, unit,
    100 * CASE WHEN higher_is_better THEN value / peak ELSE peak / value END AS percent,
    variant, driver_name, driver_version, source, revision, runs
FROM best
WHERE peak > 0 AND value > 0
ORDER BY model, setup, task
