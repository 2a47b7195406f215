-- Which device does each kind of work on the least energy?
-- `value` is joules an operation or byte, and `per_joule` its inverse. Idle power is included in it.
-- heading: benchmark params source revision
WITH power AS (
    SELECT source, hardware, backend, driver_version, case_id, variant_id,
        median(metrics['power_w']) AS power_w, median(metrics['idle_w']) AS idle_w
    FROM measured
    WHERE status = 'ok' AND benchmark LIKE 'energy.%'
    GROUP BY ALL
)
SELECT benchmark, params, rank() OVER (PARTITION BY task ORDER BY score DESC) AS rank,
    vendor, model, b.backend, value, unit, score AS per_joule, power_w, idle_w,
    variant, driver_name, b.driver_version, b.source, revision, runs
FROM best b JOIN power p
    ON (b.source, b.hardware, b.backend, b.driver_version, b.case_id, b.variant_id)
    IS NOT DISTINCT FROM (p.source, p.hardware, p.backend, p.driver_version, p.case_id, p.variant_id)
WHERE unit = 'J'
ORDER BY task, score DESC, setup
