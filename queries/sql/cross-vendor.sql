-- Which device is best at each case?
-- Each device stands with its best variant, backend and driver. A CPU stands with all its threads.
-- `relative` is its share of the leader. The cases with the most devices come first.
-- Devices that go by one vague name, such as gfx942, or by none, have one row: the best of them.
-- A case with a single device is left out, unless there is nothing else.
-- heading: benchmark params source revision
WITH devices_best AS (
    SELECT * FROM best
    QUALIFY row_number() OVER (
        PARTITION BY task, CASE WHEN identified THEN hardware ELSE model END
        ORDER BY score DESC, setup
    ) = 1
),
counted AS (
    SELECT *, count(*) OVER (PARTITION BY task) AS devices FROM devices_best
)
SELECT benchmark, params, rank() OVER (PARTITION BY task ORDER BY score DESC) AS rank,
    vendor, model, value, unit, score / nullif(max(score) OVER (PARTITION BY task), 0) AS relative,
    backend, driver_name, driver_version, variant, source, revision, runs, ci_low, ci_high
FROM counted
WHERE devices > 1 OR (SELECT max(devices) FROM counted) = 1
ORDER BY devices DESC, task, score DESC, hardware
