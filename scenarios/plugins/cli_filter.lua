-- Gives every job a comment, unless it has one.
function slurm_cli_setup_defaults(options, early)
    options["comment"] = "from the filter"
    return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, offset)
    return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
    return slurm.SUCCESS
end
