-- How does one device do through each backend, such as CUDA and OpenCL?
-- For cases that ran through at least two backends, each with its best driver and variant.
-- `relative` is the share of the best backend.
-- heading: vendor model source
WITH backends AS (
    SELECT * FROM best
    WHERE backend IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY task, hardware, backend ORDER BY score DESC, setup) = 1
)
SELECT vendor, model, benchmark, params, backend, value, unit,
    score / nullif(max(score) OVER rivals, 0) AS relative,
    driver_name, driver_version, variant, source, revision, runs
FROM backends
WINDOW rivals AS (PARTITION BY task, hardware)
QUALIFY count(*) OVER rivals > 1
ORDER BY hardware, task, score DESC, backend
