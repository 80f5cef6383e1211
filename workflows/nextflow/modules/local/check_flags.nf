include { quoted } from '../../functions/commands'

// A misspelt flag ends the run at once, not after the hours that the indexes take.
process CHECK_FLAGS {
    label 'process_single'

    input:
    val run

    script:
    """
    swpipe ${run.command} ${quoted(run.flags)} --help > /dev/null
    """

    stub:
    """
    true
    """
}
