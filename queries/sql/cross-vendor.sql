-- Which device is best at each case?
-- Each device stands with its best variant, backend and driver. A CPU stands with all its threads.
-- `relative` is its share of the leader. The cases with the most devices come first.
WITH devices_best AS (
    SELECT * FROM best
    QUALIFY row_number() OVER (PARTITION BY task, hardware ORDER BY score DESC, setup) = 1
)
SELECT benchmark, params, rank() OVER (PARTITION BY task ORDER BY score DESC) AS rank,
    vendor, model, value, unit, score / nullif(max(score) OVER (PARTITION BY task), 0) AS relative,
    backend, driver_name, driver_version, variant, source, revision, runs
FROM devices_best
ORDER BY count(*) OVER (PARTITION BY task) DESC, task, score DESC, hardware
