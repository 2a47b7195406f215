-- Is each workload bound by memory or by compute, and how near is it to that roof?
-- The roofs are the best `compute.fma` of the workload's type and the best DRAM bandwidth, on as
-- many threads. They meet at `ridge`, in FLOP a byte. A device with no workload has its roofs alone.
-- Only each benchmark's newest revision counts.
-- heading: vendor model backend driver_name driver_version source dtype threads compute_roof memory_roof ridge
WITH keyed AS (
    SELECT *, coalesce(params['dtype'], 'f32') AS dtype, coalesce(params['threads'], 'all') AS threads
    FROM best
    WHERE params['cores'] IS NULL AND params['node'] IS NULL
    QUALIFY rank() OVER (PARTITION BY setup, benchmark ORDER BY revision DESC) = 1
),
compute AS (
    SELECT setup, dtype, threads, max(value) AS compute_roof, any_value(vendor) AS vendor,
        any_value(model) AS model, any_value(backend) AS backend, any_value(source) AS source,
        any_value(driver_name) AS driver_name, any_value(driver_version) AS driver_version
    FROM keyed
    WHERE benchmark = 'compute.fma'
    GROUP BY setup, dtype, threads
),
memory AS (
    SELECT setup, threads, max(value) AS memory_roof
    FROM keyed
    WHERE benchmark IN ('memory.read', 'memory.copy', 'memory.triad') AND params['level'] = 'dram'
    GROUP BY setup, threads
),
intensities AS (
    SELECT source, case_id, variant_id, median(metrics['intensity']) AS intensity
    FROM measured
    WHERE status = 'ok' AND unit = 'FLOP/s' AND metrics['intensity'] > 0
    GROUP BY source, case_id, variant_id
),
points AS (
    SELECT setup, dtype, threads, benchmark, params, variant, revision, intensity, value
    FROM keyed JOIN intensities USING (source, case_id, variant_id)
)
SELECT vendor, model, backend, dtype, threads, benchmark, params, intensity, value,
    'FLOP/s' AS unit,
    CASE WHEN intensity < compute_roof / memory_roof THEN 'memory'
        WHEN intensity IS NOT NULL THEN 'compute' END AS bound,
    100 * value / least(compute_roof, intensity * memory_roof) AS percent,
    compute_roof, memory_roof, compute_roof / memory_roof AS ridge,
    variant, driver_name, driver_version, source, revision
FROM compute JOIN memory USING (setup, threads) LEFT JOIN points USING (setup, dtype, threads)
WHERE compute_roof > 0 AND memory_roof > 0
ORDER BY model, setup, dtype, threads, intensity, benchmark
