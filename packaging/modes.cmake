# cpack runs this before it packs, so that the packer's umask does not keep the package's users out of its folders.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
