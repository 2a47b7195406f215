-- How fast is each device at best?
-- Its FMA rate in f32 and f64 and its DRAM bandwidth, on all threads, under each driver.
-- Only each benchmark's newest revision counts. An import counts only if its model is known.
-- heading: vendor model backend driver_name driver_version os_name source
SELECT vendor, model, backend, driver_name, driver_version, os_name, benchmark, params, value, unit,
    variant, source, revision, runs
FROM best
WHERE (identified OR source = 'benchive') AND coalesce(params['threads'], 'all') = 'all' AND (
    benchmark = 'compute.fma' AND params['dtype'] IN ('f32', 'f64')
    OR benchmark IN ('memory.read', 'memory.triad') AND params['level'] = 'dram'
)
QUALIFY row_number() OVER (
    PARTITION BY source, hardware, backend, driver_name, driver_version, os_name, benchmark,
        CASE WHEN benchmark = 'compute.fma' THEN params['dtype'] END
    ORDER BY revision DESC, score DESC, setup, task
) = 1
ORDER BY model, source, hardware, backend, driver_name, driver_version, os_name, benchmark, task
