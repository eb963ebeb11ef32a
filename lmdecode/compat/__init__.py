"""The interfaces of other decoders, over `Decoder`. Import the module that is named after yours."""
