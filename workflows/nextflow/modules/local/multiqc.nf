// It reads the versions topic, so writing to it would hang the run.
process MULTIQC {
    label 'process_single'

    input:
    path sections, stageAs: 'sections/*'

    output:
    path "multiqc_report.html", emit: report
    path "multiqc_data", emit: data

    script:
    """
    multiqc --strict --fullnames --no-version-check sections
    """

    stub:
    """
    mkdir multiqc_data
    touch multiqc_report.html
    """
}
